FROM python:3.12-slim AS build
RUN python -m venv /opt/hannan
COPY . /source
RUN /opt/hannan/bin/pip install --compile --no-cache-dir "/source[postgres]"
# Kernels suit one kind of processor. On another, the server compiles its own into /data.
RUN /opt/hannan/bin/hannan warm

FROM python:3.12-slim
COPY --from=build /opt/hannan /opt/hannan
COPY LICENSE /usr/share/doc/hannan/LICENSE
# The base image has no bytecode for the standard library, and the server's user could not write it.
RUN python -m compileall -q -x site-packages /usr/local/lib/python3.12
RUN useradd --uid 10001 --no-create-home hannan && install -d -m 700 -o hannan /data
USER 10001
# /data is the only folder that is written.
ENV PATH=/opt/hannan/bin:$PATH HANNAN_DATA=/data SQLITE_TMPDIR=/data TMPDIR=/data
ENV HANNAN_LISTEN=0.0.0.0:50051 HANNAN_HEALTH=127.0.0.1:50052
VOLUME /data
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["hannan", "health", "--server", "127.0.0.1:50052"]
# The address for calls is not loopback, so the server starts only with TLS and authentication, or --insecure.
ENTRYPOINT ["hannan"]
CMD ["serve"]
