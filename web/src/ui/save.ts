const DOWNLOAD_MS = 60_000;

/** Has the browser download these as one file. */
export function save(parts: (Uint8Array | string)[], name: string): void {
  const link = document.createElement("a");
  const blob = new Blob(parts as BlobPart[], { type: "application/octet-stream" });
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MS);
}
