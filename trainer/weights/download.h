#ifndef MUSTER_TRAINER_WEIGHTS_DOWNLOAD_H_
#define MUSTER_TRAINER_WEIGHTS_DOWNLOAD_H_

#include <filesystem>
#include <string>

namespace muster::trainer {

// Where torchvision publishes the ImageNet weights of a ResNet, or the same
// name at $MUSTER_WEIGHTS_URL.
std::string PretrainedUrl(const std::string& model);

// Returns the file in PyTorch's own cache, after fetching it if need be. As
// with torch.hub, its name must end in the start of its SHA-256, like
// resnet18-f37072fd.pth. Throws InputError, unless it is the network that
// failed.
std::filesystem::path FetchWeights(const std::string& url);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_WEIGHTS_DOWNLOAD_H_
