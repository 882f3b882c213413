# The recipe of `muster-trainer-cpu` and `muster-trainer-cuda`. tools/package.sh sets the variables.
context:
  kind: ${{ env.get("KIND") }}
  version: ${{ env.get("VERSION") }}

package:
  name: muster-trainer-${{ kind }}
  version: ${{ version }}

build:
  script:
    file: take.sh
    env:
      STAGE: ${{ env.get("STAGE") }}
      TOOLCHAIN: ${{ env.get("TOOLCHAIN") }}
  dynamic_linking:
    missing_dso_allowlist: ["**"] # As in muster.yaml.

requirements:
  # At least what the environment files pin, and no newer than keeps the ABI.
  run:
    - __glibc >=${{ env.get("GLIBC") }}
    - libgcc >=14
    - libstdcxx >=14
    - libarchive >=3.8,<3.9
    - libcurl >=8,<9
    - libexif >=0.6,<0.7
    - libjpeg-turbo >=3,<4
    - libpng >=1.6,<1.7
    - libwebp-base >=1.6,<2
    - openssl >=3.6,<4
    - if: kind == "cpu"
      then:
        - libtorch >=2.10.0,<2.10.1 cpu_mkl*
      else:
        - libtorch >=2.10.0,<2.10.1 cuda129*
        - cuda-version >=12.9,<13
        - nccl >=2.32,<3
        - libcudnn >=9.10,<9.11 # 9.11 drops the V100.
  run_constraints:
    - muster ==${{ version }}
    # Both hold bin/muster-train. No version is that low.
    - muster-trainer-${{ "cuda" if kind == "cpu" else "cpu" }} <0a0

about:
  summary: Muster's trainer of image classifiers, and its C++ library, for ${{ kind | upper }}
