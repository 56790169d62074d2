FROM python:3.11-slim-bookworm AS build
ENV RADWEB_CACHE=/opt/radweb/cache
WORKDIR /source
COPY . .
# PostgreSQL's programs are for `backup` and `restore`, which then need no network.
RUN python -m venv /opt/radweb/venv \
    && /opt/radweb/venv/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/radweb/venv/bin/python -c "from radweb.local.binaries import postgres_programs; postgres_programs()"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /var/lib/radweb --create-home radweb
COPY --from=build /opt/radweb /opt/radweb
ENV PATH=/opt/radweb/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    RADWEB_CACHE=/opt/radweb/cache \
    RADWEB_HOME=/var/lib/radweb
USER 10001:10001
WORKDIR /var/lib/radweb
EXPOSE 8000
ENTRYPOINT ["radweb"]
CMD ["web", "--host=0.0.0.0"]
