# docker build -t rpdmw .
# docker run -p 8000:8000 -e RPDMW_API_KEY -v rpdmw-models:/cache rpdmw --model unitary/toxic-bert
ARG PYTHON=3.13

FROM python:${PYTHON}-trixie AS build
# Add languages for language=, as in --build-arg EXTRAS=serve,languages.
ARG EXTRAS=serve
COPY . /src
RUN python -m venv /opt/rpdmw && /opt/rpdmw/bin/pip install --no-cache-dir "/src[${EXTRAS}]"

FROM python:${PYTHON}-slim-trixie
COPY --from=build /opt/rpdmw /opt/rpdmw
RUN useradd --uid 10001 --create-home rpdmw && install -d -o rpdmw /cache
USER 10001
ENV PATH=/opt/rpdmw/bin:$PATH XDG_CACHE_HOME=/cache
VOLUME /cache
EXPOSE 8000
# The first start downloads and exports the model.
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["rpdmw", "serve", "--host", "0.0.0.0"]
