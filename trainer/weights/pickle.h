// Reads Python's pickles as data: a call is noted, never made. LibTorch's own
// reader cannot take the OrderedDict that a state dict is.

#ifndef MUSTER_TRAINER_WEIGHTS_PICKLE_H_
#define MUSTER_TRAINER_WEIGHTS_PICKLE_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::trainer {

struct Pickled {
  enum Kind : uint8_t {
    kOther,
    kInteger,
    kText,
    kCollection,
    kGlobal,  // `text` is "module.name".
    kCall,    // Of the global `text`, with the tuple `items[0]`.
    kStored,  // A persistent id, which is `items[0]`.
  };

  Kind kind = kOther;
  int64_t integer = 0;
  std::string text;
  std::vector<const Pickled*> items;
  std::vector<std::pair<const Pickled*, const Pickled*>> entries;
};

// Owns what it returns, which may refer to itself.
class PickleReader {
 public:
  explicit PickleReader(std::string_view bytes) : left_(bytes) {}

  // The next pickle. Throws InputError, without the file's name.
  const Pickled& Read();

  // For what follows a pickle. Numbers are little-endian.
  std::string_view Take(uint64_t count);
  uint64_t TakeNumber(size_t bytes);

  const std::deque<Pickled>& values() const { return values_; }

 private:
  void Apply(uint8_t opcode);
  bool ApplyLiteral(uint8_t opcode);
  std::string TakeLine();
  void Push(Pickled value);
  Pickled* Top();
  std::vector<const Pickled*> Pop(size_t count);
  std::vector<const Pickled*> PopToMark();
  void PushCall(const std::vector<const Pickled*>& function_and_arguments);
  void AddEntries(const std::vector<const Pickled*>& keys_and_values);

  std::string_view left_;
  std::deque<Pickled> values_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::vector<Pickled*> memo_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_WEIGHTS_PICKLE_H_
