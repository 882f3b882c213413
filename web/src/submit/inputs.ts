import type { Input } from "../gen/muster/v1/job_pb";
import type { LocalFile, PickedFolder } from "../snapshot/localFiles";

export interface InputRow {
  /** Tells rows apart while their names are being typed. */
  key: number;
  name: string;
  /** As after `--input NAME=`, or if it is `fixed`, a description. */
  source: string;
  fixed?: boolean;
  /** A folder or a file to upload. */
  local?: { picked: PickedFolder; path: string };
  /** Files that the translation of a job file made. */
  made?: LocalFile[];
  /** What a job or a file gave, for as long as the source is left alone. */
  kept?: Input;
  /** Its name in what filled the form. Unset if the user added it. */
  givenAs?: string;
  /** The user chose its source. */
  edited?: boolean;
}

let rowsMade = 0;

export const newRow = (row: Omit<InputRow, "key">): InputRow => ({ ...row, key: ++rowsMade });

export const inputPlace = (row: InputRow) => `input ${row.key}`;

export const isBlank = ({ name, source }: InputRow) => name === "" && source === "";
