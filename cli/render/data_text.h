// Data sets and lists of files, as people read them.

#ifndef MUSTER_CLI_RENDER_DATA_TEXT_H_
#define MUSTER_CLI_RENDER_DATA_TEXT_H_

#include <span>
#include <string>

#include "muster/v1/cluster_service.pb.h"
#include "muster/v1/data_service.pb.h"

namespace muster::cli {

// "birds@2"
std::string NameOf(const v1::Dataset& dataset);
// "3 files, 2 MiB", or where the nodes have it.
std::string DescribeContent(const v1::Dataset& dataset);

// "everyone", "its owner alone", or "the queues a and b".
std::string DescribeReaders(const v1::Readers& readers);

std::string RenderDatasets(std::span<const v1::Dataset> datasets);
std::string RenderDataset(const v1::GetDatasetResponse& shown);
// Leaves out the folders that hold something.
std::string RenderFiles(std::span<const v1::FileEntry> entries);

std::string RenderStorage(const v1::ReportStorageResponse& report);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_DATA_TEXT_H_
