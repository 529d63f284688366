# From the repository's root: docker build --file deploy/Dockerfile --tag sre-stream:0.1.0 .
FROM python:3.11.13-slim-bookworm

# Extras to install, as in --build-arg EXTRAS=avro.
ARG EXTRAS=
ENV NUMBA_CACHE_DIR=/tmp/kernels SRE_METRICS_HOST=0.0.0.0 SRE_STATE_DIR=/var/lib/sre

WORKDIR /opt/sre
COPY . .
RUN pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"
# For this machine's processor. Any other compiles its own as it starts: portable code is slow.
RUN NUMBA_CACHE_DIR=kernels python -P -c "from worker.kafka.service import compile_kernels; compile_kernels()" \
    && chmod -R a+rX .

RUN install -d -o 10001 -g 10001 /var/lib/sre
VOLUME /var/lib/sre

WORKDIR /tmp
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["sh", "/opt/sre/deploy/entrypoint.sh"]
CMD ["--help"]
