# One image for workers, Flower and the server. PyTorch brings its own CUDA libraries, so the host
# of a GPU worker needs only NVIDIA's driver and container toolkit. CTranslate2 would need a
# second cuBLAS on a GPU. The image has none, so there mtfarm's own search runs.
FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PYTHONUNBUFFERED=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# torch.compile builds C and C++ as it runs, against the Python headers that the base image has.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*

# PyTorch is most of the image, so it has a layer that outlives changes to the source.
ARG TORCH_INDEX
WORKDIR /opt/mtfarm
COPY constraints.txt .
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} torch
COPY . .
RUN pip install --constraint constraints.txt '.[serve]'

# Clients write to the store too, so this user takes the ids of the one who runs them.
ARG FARM_UID=1000
ARG FARM_GID=1000
RUN groupadd --non-unique --gid "$FARM_GID" mtfarm \
    && useradd --non-unique --uid "$FARM_UID" --gid mtfarm --no-log-init --create-home mtfarm \
    && install --directory --owner mtfarm --group mtfarm /cache /corrections
ENV XDG_CACHE_HOME=/cache
USER mtfarm
WORKDIR /home/mtfarm

ENTRYPOINT ["mtfarm"]
CMD ["--help"]
