"""A classifier behind HTTP, as a model."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import urllib3

from rpdmw.errors import Error
from rpdmw.limits import checked_count
from rpdmw.models.adapters import FunctionClassifier, checked_labels
from rpdmw.models.classifier import Probabilities

_KEPT_CONNECTIONS = 16


class RemoteError(Error):
    """The remote model refused a batch, or gave an answer that cannot be read."""


class Unreachable(RemoteError):
    """The remote model is down, overloaded or too slow, whatever the texts."""


def _hugging_face_request(texts: list[str]) -> dict[str, Any]:
    return {"inputs": texts, "parameters": {"top_k": None}}


def _named_scores(answer: Any) -> dict[str, float] | None:
    if isinstance(answer, dict):
        answer = [answer]
    if not isinstance(answer[0], dict):
        return None
    return {str(entry["label"]): entry["score"] for entry in answer}


class RemoteModel(FunctionClassifier):
    """Posts batches of texts to `url`, by default as Hugging Face's `{"inputs": [...]}`.

    The answer holds, for each text, a row of probabilities or `{"label", "score"}` objects.
    `request` makes another JSON body from the texts, and `response` picks those answers out of
    another reply. Without `labels`, one request is sent now to learn them.
    """

    def __init__(
        self,
        url: str,
        labels: Sequence[Any] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        batch_size: int = 64,
        timeout: float = 30,
        retries: int = 2,
        request: Callable[[list[str]], Any] = _hugging_face_request,
        response: Callable[[Any], Any] | None = None,
    ) -> None:
        try:
            address = urllib3.util.parse_url(url)
            self._timeout = urllib3.Timeout(total=float(timeout))
        except (ValueError, TypeError) as error:
            raise Error(f"A remote model needs a URL and a positive timeout: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise Error("A remote model's URL starts with http:// or https:// and names a host.")
        self._url = url
        self._name = f"The model at {address.netloc}"  # the rest of a URL may hold a credential
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        self._batch_size = checked_count("batch_size", batch_size, 1, 1024)
        self._retries = urllib3.Retry(
            checked_count("retries", retries, 0, 100),
            read=0,  # sending a slow batch again would only double the wait
            allowed_methods=["POST"],
            status_forcelist=[429, 502, 503, 504],
            backoff_factor=0.2,
            retry_after_max=max(int(timeout), 1),
        )
        self._request, self._response = request, response
        self._pool = urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS)
        super().__init__(self._rows, checked_labels(self._learn() if labels is None else labels))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pool": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _pool=urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS))

    def __repr__(self) -> str:
        return f"<RemoteModel: {self._name}>"

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        try:
            return super().probabilities(texts)
        except RemoteError:
            raise
        except Error as error:
            raise RemoteError(f"{self._name}: {error}") from error

    def _post(self, texts: list[str], read: Callable[[Any], Any]) -> list[Any]:
        try:
            reply = self._pool.request(
                "POST",
                self._url,
                body=json.dumps(self._request(texts)),
                headers=self._headers,
                timeout=self._timeout,
                retries=self._retries,
                redirect=False,  # it would send the texts and the headers somewhere else
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise Unreachable(f"{self._name} gave no answer: {cause}") from None
        if reply.status != 200:
            raise RemoteError(f"{self._name} answered with the status {reply.status}.")
        try:
            answers = self._response(reply.json()) if self._response else reply.json()
            if isinstance(answers, list) and len(answers) == len(texts):
                return [read(answer) for answer in answers]
        except (ValueError, LookupError, TypeError):
            pass
        raise RemoteError(
            f"{self._name} did not answer with a list that holds, for each text, probabilities "
            'or {"label", "score"} objects. Pass response= to pick them out of its reply.'
        )

    def _learn(self) -> list[str]:
        (scores,) = self._post(["a"], _named_scores)
        if scores is None or len(scores) < 2 or sum(scores.values()) < 0.99:
            raise Error(f"{self._name} does not name all its labels. Pass labels=.")
        return sorted(scores)

    def _row(self, answer: Any) -> Any:
        scores = _named_scores(answer)
        if scores is None:
            return answer
        if not scores.keys() <= set(self.labels):
            raise RemoteError(f"{self._name} answered with a label that is not in {self.labels}.")
        # Many services name only the best labels. The others share what is left.
        rest = max(1 - sum(scores.values()), 0) / max(len(self.labels) - len(scores), 1)
        return [scores.get(label, rest) for label in self.labels]

    def _rows(self, texts: list[str]) -> list[Any]:
        starts = range(0, len(texts), self._batch_size)
        batches = (texts[start : start + self._batch_size] for start in starts)
        return [row for batch in batches for row in self._post(batch, self._row)]
