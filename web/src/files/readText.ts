import { signedFetch } from "../api/clients";

export const PREVIEW_BYTES = 256 * 1024;

export interface TextStart {
  /** Undefined if the file is not text. */
  text: string | undefined;
  whole: boolean;
}

/** Reads the start of a file, and no more. */
export async function readText(url: string, signal: AbortSignal): Promise<TextStart> {
  const response = await signedFetch(url, { signal });
  if (!response.ok || !response.body) {
    const reply = (await response.json().catch(() => ({}))) as { error?: string };
    throw new Error(reply.error ?? `The scheduler answered with status ${response.status}.`);
  }
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let text = "";
  let bytes = 0;
  while (bytes <= PREVIEW_BYTES) {
    const { value } = await reader.read();
    if (!value) break;
    text += decoder.decode(value.subarray(0, PREVIEW_BYTES - bytes), { stream: true });
    bytes += value.length;
  }
  await reader.cancel();
  const unreadable = text.split("\ufffd").length - 1;
  const isText = !text.includes("\0") && unreadable <= text.length / 20;
  return { text: isText ? text : undefined, whole: bytes <= PREVIEW_BYTES };
}
