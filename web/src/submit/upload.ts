import { create, toBinary } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { api, signedFetch } from "../api/clients";
import { hasCode } from "../api/errors";
import { BlobService, UploadBlobsRequestSchema } from "../gen/muster/v1/blob_service_pb";
import { type LocalFile, readBytes, sizeOf } from "../snapshot/localFiles";
import { hashFolder } from "./manifest";

const CHUNK_BYTES = 2 ** 20;
const BATCH_BYTES = 8 * 2 ** 20;
const BATCH_BLOBS = 500;
/** The scheduler takes 64 MiB a request, and reads a blob's start again for each further one. */
const SLICE_BYTES = 48 * 2 ** 20;
const DIGESTS_PER_QUESTION = 20_000;

export interface Progress {
  step: string;
  bytes: number;
  totalBytes: number;
}

export interface Transfer {
  signal: AbortSignal;
  report: (progress: Progress) => void;
}

interface MissingBlob extends LocalFile {
  digest: string;
  /** How much of it the scheduler has. */
  offset: number;
}

async function findMissing(blobs: [string, LocalFile][], signal: AbortSignal) {
  const missing: MissingBlob[] = [];
  for (let at = 0; at < blobs.length; at += DIGESTS_PER_QUESTION) {
    const asked = new Map(blobs.slice(at, at + DIGESTS_PER_QUESTION));
    const reply = await api.blobs.findMissingBlobs({ digests: [...asked.keys()] }, { signal });
    for (const digest of reply.digests) {
      const file = asked.get(digest);
      if (file) missing.push({ ...file, digest, offset: Number(reply.offsets[digest] ?? 0) });
    }
  }
  return missing;
}

/** The gRPC-Web frames for a blob, from its offset to `end`. */
async function framesOf(blob: MissingBlob, end = blob.content.size): Promise<BlobPart[]> {
  const bytes = await readBytes(blob, blob.offset, end);
  const frames: BlobPart[] = [];
  // An empty blob has one chunk too.
  for (let at = 0; at === 0 || at < bytes.length; at += CHUNK_BYTES) {
    const data = bytes.subarray(at, at + CHUNK_BYTES);
    const chunk = {
      digest: blob.digest,
      data,
      offset: BigInt(at === 0 ? blob.offset : 0),
      last: blob.offset + at + data.length === blob.content.size,
    };
    const request = create(UploadBlobsRequestSchema, { chunks: [chunk] });
    const message = toBinary(UploadBlobsRequestSchema, request);
    const header = new DataView(new ArrayBuffer(5));
    header.setUint32(1, message.length);
    frames.push(header, message);
  }
  return frames;
}

/** A browser has no client streams, so this is a unary call whose body holds all the messages. */
async function send(frames: BlobPart[], signal: AbortSignal) {
  const transport = createGrpcWebTransport({
    baseUrl: "/api",
    fetch: (url, init) => signedFetch(url, { ...init, body: new Blob(frames) }),
  });
  const method = { ...BlobService.method.uploadBlobs, methodKind: "unary" } as const;
  await transport.unary(method, signal, undefined, undefined, {});
}

async function sendInSlices(blob: MissingBlob, signal: AbortSignal, advance: (by: number) => void) {
  while (blob.content.size - blob.offset > SLICE_BYTES) {
    // The call fails for want of a last chunk, and the scheduler keeps what it was sent.
    await send(await framesOf(blob, blob.offset + SLICE_BYTES), signal).catch((error: unknown) => {
      if (!hasCode(error, Code.InvalidArgument)) throw error;
    });
    const [rest] = await findMissing([[blob.digest, blob]], signal);
    if (!rest) return advance(blob.content.size - blob.offset);
    if (rest.offset <= blob.offset) {
      throw new Error(`${blob.path} is also being sent from elsewhere. Try again in a moment.`);
    }
    advance(rest.offset - blob.offset);
    blob = rest;
  }
  await send(await framesOf(blob), signal);
  advance(blob.content.size - blob.offset);
}

function inBatches(blobs: readonly MissingBlob[]): MissingBlob[][] {
  const batches: MissingBlob[][] = [];
  let room = 0;
  for (const blob of blobs) {
    const batch = batches.at(-1);
    if (batch && batch.length < BATCH_BLOBS && blob.content.size <= room) {
      batch.push(blob);
    } else {
      batches.push([blob]);
      room = BATCH_BYTES;
    }
    room -= blob.content.size;
  }
  return batches;
}

function counter(step: string, totalBytes: number, { signal, report }: Transfer) {
  let bytes = 0;
  report({ step, bytes, totalBytes });
  return (more: number) => {
    signal.throwIfAborted();
    report({ step, bytes: (bytes += more), totalBytes });
  };
}

/** Sends what the scheduler lacks of these files, and returns their manifest's digest. */
export async function uploadFolder(
  label: string,
  files: readonly LocalFile[],
  transfer: Transfer,
): Promise<string> {
  const { signal } = transfer;
  const folder = await hashFolder(files, counter(`Reading ${label}`, sizeOf(files), transfer));
  const missing = await findMissing([...folder.blobs], signal);
  const left = (blobs: MissingBlob[]) =>
    blobs.reduce((sum, blob) => sum + blob.content.size - blob.offset, 0);
  const advance = counter(`Sending ${label}`, left(missing), transfer);
  const isLarge = (blob: MissingBlob) => blob.content.size > BATCH_BYTES;
  for (const blob of missing.filter(isLarge)) await sendInSlices(blob, signal, advance);
  for (const batch of inBatches(missing.filter((blob) => !isLarge(blob)))) {
    await send((await Promise.all(batch.map((blob) => framesOf(blob)))).flat(), signal);
    advance(left(batch));
  }
  return folder.digest;
}
