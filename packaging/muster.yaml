# The recipe of `muster`. tools/package.sh sets the variables.
package:
  name: muster
  version: ${{ env.get("VERSION") }}

build:
  script:
    file: take.sh
    env:
      STAGE: ${{ env.get("STAGE") }}
      TOOLCHAIN: ${{ env.get("TOOLCHAIN") }}
  dynamic_linking:
    # With nothing to compile there is no host environment to judge by. check.sh tries the real one.
    missing_dso_allowlist: ["**"]

requirements:
  # At least what environments/cpu.yml pins, and no newer than keeps the ABI.
  run:
    - __glibc >=${{ env.get("GLIBC") }}
    - libgcc >=14
    - libstdcxx >=14
    - aws-sdk-cpp >=1.11.833,<1.11.834
    - elfutils >=0.194,<0.195
    - libcurl >=8,<9
    - libabseil >=20260107.1,<20260108 cxx17*
    - libgrpc >=1.80.0,<1.81
    - libhwloc >=2.15,<3
    - libpq >=18,<19
    - libprotobuf >=6.33.5,<6.33.6
    - libsqlite >=3.54,<4
    - libssh >=0.12,<0.13
    - libzlib >=1.3,<2
    - openssh >=10,<11
    - openssl >=3.6,<4
    - py-spy >=0.4,<1
    - simdjson >=4.6,<4.7
    - yaml-cpp >=0.8.0,<0.9

about:
  summary: A scheduler for a team's GPU jobs, with its agent, command line and web page
