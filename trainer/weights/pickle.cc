#include "trainer/weights/pickle.h"

#include "trainer/error.h"

namespace muster::trainer {
namespace {

constexpr size_t kMaxValues = 2'000'000;
constexpr size_t kLongestName = 256;

[[noreturn]] void ThrowDamaged() {
  throw InputError("it is damaged or cut short");
}

}  // namespace

const Pickled& PickleReader::Read() {
  memo_.clear();
  for (uint8_t opcode = 0; (opcode = TakeNumber(1)) != '.';) {
    if (!ApplyLiteral(opcode)) Apply(opcode);
    if (values_.size() + stack_.size() + marks_.size() + memo_.size() >
        kMaxValues)
      throw InputError(
          Concat("it holds more than the limit of ", kMaxValues, " values"));
  }
  return *Pop(1).front();
}

// The opcodes are those of Python's pickletools, for protocols 2 to 5.
bool PickleReader::ApplyLiteral(uint8_t opcode) {
  const auto integer = [&](int64_t value) {
    Push({.kind = Pickled::kInteger, .integer = value});
  };
  const auto text = [&](size_t length_bytes) {
    Push({.kind = Pickled::kText,
          .text = std::string(Take(TakeNumber(length_bytes)))});
  };
  switch (opcode) {
    case 'K':
      integer(static_cast<int64_t>(TakeNumber(1)));
      break;
    case 'M':
      integer(static_cast<int64_t>(TakeNumber(2)));
      break;
    case 'J':
      integer(static_cast<int32_t>(TakeNumber(4)));
      break;
    case 0x8a:
      integer(static_cast<int64_t>(TakeNumber(TakeNumber(1))));
      break;  // LONG1
    case 'U':
    case 'C':
    case 0x8c:
      text(1);
      break;
    case 'X':
    case 'T':
    case 'B':
      text(4);
      break;
    case 'G':  // BINFLOAT
      Take(8);
      [[fallthrough]];
    case 'N':
    case 0x88:
    case 0x89:
      Push({});
      break;
    case '}':
    case ']':
    case ')':
    case 0x8f:
      Push({Pickled::kCollection});
      break;
    default:
      return false;
  }
  return true;
}

void PickleReader::Apply(uint8_t opcode) {
  switch (opcode) {
    case 0x80:
      Take(1);
      break;  // PROTO
    case 0x95:
      Take(8);
      break;  // FRAME
    case '(':
      marks_.push_back(stack_.size());
      break;
    case 't':
      Push({.kind = Pickled::kCollection, .items = PopToMark()});
      break;
    case 0x85:
    case 0x86:
    case 0x87:  // TUPLE1 to TUPLE3
      Push({.kind = Pickled::kCollection, .items = Pop(opcode - 0x84)});
      break;
    case 'a':
    case 'e':
    case 0x90:  // APPEND, APPENDS, ADDITEMS
      for (const Pickled* item : opcode == 'a' ? Pop(1) : PopToMark())
        Top()->items.push_back(item);
      break;
    case 's':
      AddEntries(Pop(2));
      break;
    case 'u':
      AddEntries(PopToMark());
      break;
    case 'q':
    case 'r':
    case 0x94: {  // BINPUT, LONG_BINPUT, MEMOIZE
      const size_t slot =
          opcode == 0x94 ? memo_.size() : TakeNumber(opcode == 'q' ? 1 : 4);
      if (slot > kMaxValues) ThrowDamaged();
      memo_.resize(std::max(memo_.size(), slot + 1));
      memo_[slot] = Top();
      break;
    }
    case 'h':
    case 'j': {  // BINGET, LONG_BINGET
      const size_t slot = TakeNumber(opcode == 'h' ? 1 : 4);
      if (slot >= memo_.size() || memo_[slot] == nullptr) ThrowDamaged();
      stack_.push_back(memo_[slot]);
      break;
    }
    case 'c': {  // GLOBAL
      const std::string module = TakeLine();
      Push({.kind = Pickled::kGlobal, .text = module + "." + TakeLine()});
      break;
    }
    case 0x93: {  // STACK_GLOBAL
      const std::vector<const Pickled*> parts = Pop(2);
      Push({.kind = Pickled::kGlobal,
            .text = parts[0]->text.substr(0, kLongestName) + "." +
                    parts[1]->text.substr(0, kLongestName)});
      break;
    }
    case 'R':
    case 0x81:
      PushCall(Pop(2));
      break;  // REDUCE, NEWOBJ
    case 'Q':
      Push({.kind = Pickled::kStored, .items = Pop(1)});
      break;
    case 'b':
      Pop(1);
      break;  // BUILD. An object's attributes are of no use here.
    default:
      ThrowDamaged();
  }
}

std::string_view PickleReader::Take(uint64_t count) {
  if (count > left_.size()) ThrowDamaged();
  return std::exchange(left_, left_.substr(count)).substr(0, count);
}

uint64_t PickleReader::TakeNumber(size_t bytes) {
  uint64_t number = 0;
  Take(bytes).copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

std::string PickleReader::TakeLine() {
  const std::string_view line = Take(left_.find('\n'));
  Take(1);
  return std::string(line);
}

void PickleReader::Push(Pickled value) {
  stack_.push_back(&values_.emplace_back(std::move(value)));
}

Pickled* PickleReader::Top() {
  if (stack_.empty()) ThrowDamaged();
  return stack_.back();
}

std::vector<const Pickled*> PickleReader::Pop(size_t count) {
  if (count > stack_.size()) ThrowDamaged();
  std::vector<const Pickled*> popped(
      stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
  stack_.resize(stack_.size() - count);
  return popped;
}

std::vector<const Pickled*> PickleReader::PopToMark() {
  if (marks_.empty()) ThrowDamaged();
  const size_t mark = marks_.back();
  marks_.pop_back();
  return Pop(stack_.size() - mark);
}

void PickleReader::PushCall(
    const std::vector<const Pickled*>& function_and_arguments) {
  Push({.kind = Pickled::kCall,
        .text = function_and_arguments[0]->text.substr(0, kLongestName),
        .items = {function_and_arguments[1]}});
}

void PickleReader::AddEntries(
    const std::vector<const Pickled*>& keys_and_values) {
  for (size_t i = 1; i < keys_and_values.size(); i += 2)
    Top()->entries.emplace_back(keys_and_values[i - 1], keys_and_values[i]);
}

}  // namespace muster::trainer
