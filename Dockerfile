FROM python:3.12-slim AS build
RUN python -m venv /opt/hannan
COPY . /source
RUN /opt/hannan/bin/pip install --compile --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/hannan /opt/hannan
# The base image has no bytecode for the standard library, and the server's user could not write it.
RUN python -m compileall -q -x site-packages /usr/local/lib/python3.12
RUN useradd --uid 10001 --no-create-home hannan && install -d -o hannan /data
USER 10001
# /data is the only folder that is written. It keeps the compiled kernels too, since they suit one kind of processor.
ENV PATH=/opt/hannan/bin:$PATH HANNAN_DATA=/data HANNAN_LISTEN=0.0.0.0:50051 SQLITE_TMPDIR=/data
VOLUME /data
EXPOSE 50051
# That address is not loopback, so the server starts only with TLS and authentication, or --insecure.
ENTRYPOINT ["hannan"]
CMD ["serve"]
