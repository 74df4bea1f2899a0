# One image for GPU and CPU: torch's wheel brings CUDA, and NVIDIA's runtime brings the driver.
FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY gpu_pipeline gpu_pipeline
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM python:3.12-slim-bookworm
# KubeRay's health probes call wget. Debian drops old versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir /wheels/*.whl \
    && useradd --create-home --uid 1000 highlights
COPY jobs/season.py /opt/highlights/season.py

# Without "video" the runtime leaves out libnvcuvid, and every game is decoded on the CPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0

USER 1000
WORKDIR /home/highlights
# A head node that finds this file asks no cloud metadata address where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
ENTRYPOINT ["highlights"]
CMD ["--help"]
