# From the repository's root: docker build --file deploy/Dockerfile --tag secondread .

FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/secondread \
 && /opt/secondread/bin/pip install --no-cache-dir --constraint /source/requirements.txt \
    '/source[postgresql]'

FROM python:3.13-slim
RUN useradd --uid 10001 secondread && install -d -o secondread -m 700 /data
COPY --from=build /opt/secondread /opt/secondread
ENV PATH=/opt/secondread/bin:$PATH SECONDREAD_HOME=/data PYTHONUNBUFFERED=1
USER secondread
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["secondread"]
CMD ["serve", "--host", "0.0.0.0"]
