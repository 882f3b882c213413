import { api } from "../api/clients";
import { useLive, useOnce } from "../api/useLive";
import { paths, withQuery } from "../app/paths";
import { hrefWith, queryParam } from "../app/router";
import { pathParam, pathText } from "../files/filePaths";
import { FolderBrowser } from "../files/FolderBrowser";
import { Picture } from "../files/Picture";
import { datasetFiles, type FileSource } from "../files/source";
import type { Dataset, GetDatasetResponse } from "../gen/muster/v1/data_service_pb";
import { Badge } from "../ui/Badge";
import { Command } from "../ui/Command";
import { formatBytes, plural, shellLine } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { UserText } from "../ui/Text";
import { Readers } from "./Readers";
import { findSamples } from "./samples";
import { VersionsTable } from "./VersionsTable";
import "./DatasetPage.css";

function Samples({ source, parts }: { source: FileSource; parts: GetDatasetResponse["parts"] }) {
  const { data } = useOnce((signal) => findSamples(source, signal), [source.key]);
  if (!data?.length) return null;
  return (
    <Section title="Preview">
      <div class="samples">
        {data.map(({ folder, images }) => {
          const files = parts.find((part) => pathText(part.name) === `${pathText(folder)}/`)?.files;
          return (
            <figure key={pathParam(folder)} class="card">
              <figcaption>
                <a href={hrefWith({ folder: pathParam(folder) })}>
                  <UserText>{pathText(folder)}</UserText>
                </a>
                {files !== undefined && <span class="muted">{plural(files, "file")}</span>}
              </figcaption>
              {images.map(({ path }) => (
                <a key={pathParam(path)} href={hrefWith({ file: pathParam(path) })}>
                  <Picture source={source} path={path} />
                </a>
              ))}
            </figure>
          );
        })}
      </div>
    </Section>
  );
}

function Content({ dataset, nodes }: { dataset: Dataset; nodes: string[] }) {
  if (dataset.nodePath) {
    return (
      <>
        <dt>Holds</dt>
        <dd>
          This is the folder <UserText wrap>{dataset.nodePath}</UserText> on the nodes. Muster keeps
          only that path, so it has no files to show.
        </dd>
      </>
    );
  }
  return (
    <>
      <dt>Holds</dt>
      <dd>
        {plural(dataset.files, "file")}, {formatBytes(dataset.sizeBytes)}
        {dataset.job > 0n && (
          <>
            , from <a href={paths.job(dataset.job)}>job {String(dataset.job)}</a>
          </>
        )}
      </dd>
      <dt>Cached on</dt>
      <dd>
        {nodes.join(", ") || "No node yet. A node fetches it for the first job that needs it."}
      </dd>
      <dt>{dataset.bucketUrl ? "Bucket" : "Download"}</dt>
      <dd>
        {dataset.bucketUrl ? (
          <>
            <UserText wrap>{dataset.bucketUrl}</UserText>. Muster keeps only the list of its
            objects, so it has no files to show.
          </>
        ) : (
          <Command>
            {shellLine(["muster", "data", "get", `${dataset.name}@${dataset.version}`])}
          </Command>
        )}
      </dd>
    </>
  );
}

interface VersionProps {
  dataset: Dataset;
  answer: GetDatasetResponse;
  onChange: () => void;
}

function Version({ dataset, answer, onChange }: VersionProps) {
  const source = datasetFiles(dataset.name, dataset.version);
  return (
    <>
      <div class="dataset-summary">
        <dl class="card facts">
          <Content dataset={dataset} nodes={answer.nodes} />
          <dt>Readers</dt>
          <dd>
            <Readers dataset={dataset} onChange={onChange} />
          </dd>
        </dl>
        <VersionsTable versions={answer.versions} current={dataset.version} />
      </div>
      {!dataset.nodePath && !dataset.bucketUrl && (
        <>
          {!queryParam("folder") && <Samples source={source} parts={answer.parts} />}
          <FolderBrowser source={source} emptyText="This version is an empty folder." />
        </>
      )}
    </>
  );
}

export function DatasetPage({ name }: { name: string }) {
  useTitle(name);
  const version = /^\d{1,9}$/.test(queryParam("version")) ? Number(queryParam("version")) : 0;
  const live = useLive((signal) => api.data.getDataset({ name, version }, { signal }), [version], {
    refresh: 3000,
  });
  const dataset = live.data?.dataset;
  return (
    <>
      <PageHeader
        title={<UserText>{name}</UserText>}
        actions={
          dataset && (
            <a class="button" href={withQuery("/submit", { data: `${name}@${dataset.version}` })}>
              Use in a job
            </a>
          )
        }
      >
        {dataset && <Badge>Version {dataset.version}</Badge>}
      </PageHeader>
      <Loaded live={live}>
        {(answer) =>
          dataset && <Version dataset={dataset} answer={answer} onChange={live.reload} />
        }
      </Loaded>
    </>
  );
}
