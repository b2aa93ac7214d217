FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# What --version shows: docker build --build-arg VERSION=$(scripts/version.sh)
ARG VERSION
# PostgreSQL's parser is C, so the binary needs cgo, and glibc at run time.
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=1 go build -trimpath -ldflags="-s -w -X main.release=$VERSION" -o /out/schemalag ./cmd/schemalag

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --shell /usr/sbin/nologin schemalag \
    && install -d -o schemalag -g schemalag -m 0700 /state
COPY --from=build /out/schemalag /usr/local/bin/schemalag
USER 10001
ENV XDG_STATE_HOME=/state
VOLUME /state
ENTRYPOINT ["schemalag"]
CMD ["watch"]
