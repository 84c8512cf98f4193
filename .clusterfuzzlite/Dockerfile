FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y ninja-build pkg-config libzydis-dev libz3-dev libjansson-dev
COPY . $SRC/vecverify
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/vecverify
