// Writes the API's TypeScript types into src/gen. `npm run` puts protoc-gen-es on PATH.
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, rmSync } from "node:fs";

const protos = "../proto";
const output = "src/gen";

rmSync(output, { recursive: true, force: true });
mkdirSync(output, { recursive: true });
execFileSync(
  process.env.PROTOC ?? "protoc",
  [
    `--proto_path=${protos}`,
    `--es_out=${output}`,
    "--es_opt=target=ts",
    ...globSync("muster/v1/*.proto", { cwd: protos }),
  ],
  { stdio: "inherit" },
);
