#!/usr/bin/env bash
# Installs what the archive and the package `muster` share from BUILD into FOLDER: all but the trainer, and completion.
set -euo pipefail
build=${1:?Usage: tools/stage.sh BUILD FOLDER} stage=${2:?Usage: tools/stage.sh BUILD FOLDER}

cmake --install "$build" --component Unspecified --prefix "$stage" >/dev/null
mkdir -p "$stage"/share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
"$stage/bin/muster" completion bash >"$stage/share/bash-completion/completions/muster"
"$stage/bin/muster" completion zsh >"$stage/share/zsh/site-functions/_muster"
"$stage/bin/muster" completion fish >"$stage/share/fish/vendor_completions.d/muster.fish"
