# The three programs in one image. From the top of the checkout:
#
#   docker build -f deploy/Dockerfile -t lagloop . && docker run --rm lagloop
FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/setup.sh deploy/packages.txt deploy/
RUN deploy/setup.sh build package
COPY . .
RUN deploy/package.sh

FROM debian:12-slim
COPY --from=build /src/build-package/lagloop*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/*.deb iproute2 \
    && rm -rf /var/lib/apt/lists/* /tmp/*.deb \
    && useradd --uid 1000 --create-home lagloop \
    && install -d -o lagloop -g lagloop /keys /results
USER lagloop
WORKDIR /results
CMD ["lagloop", "demo"]
