"""A classifier behind HTTP, as a model."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
import urllib3

from rpdmw.cancellation import check_cancelled
from rpdmw.errors import Error
from rpdmw.limits import checked_count
from rpdmw.models.adapters import SUM_TOLERANCE, FunctionClassifier, checked_labels
from rpdmw.models.classifier import Probabilities, sigmoid

_KEPT_CONNECTIONS = 16
_OVERLOADED = (429, 502, 503, 504)
_BATCH_LIMIT = re.compile(r"maximum allowed batch size ([1-9]\d*)")  # text-embeddings-inference's
# A softmax that was cut to its best labels does not leave out this many times its lowest score.
_MOST_LEFT_OUT = 20


class RemoteError(Error):
    """The remote model refused a batch, or gave an answer that cannot be read."""

    def __init__(self, summary: str, detail: str = "") -> None:
        super().__init__(f"{summary} {detail}".strip())
        self.summary = summary  # fit for a log, unlike the detail, which may quote a text


class Unreachable(RemoteError):
    """The remote model is down, overloaded or too slow, whatever the texts."""


class _TooLarge(RemoteError):
    """The remote model may take the same texts in smaller batches."""


def _named_scores(answer: Any) -> dict[str, float] | None:
    if isinstance(answer, dict):
        answer = [answer]
    if not isinstance(answer[0], dict):
        return None
    return {str(entry["label"]): entry["score"] for entry in answer}


class RemoteModel(FunctionClassifier):
    """Posts batches of texts to `url`, by default as Hugging Face's `{"inputs": [...]}`.

    The answer holds, for each text, a row of probabilities or `{"label", "score"}` objects.
    text-embeddings-inference is recognised by its first answer. `request` makes another JSON body
    from the texts, and `response` picks those answers out of another reply. Without `labels`, one
    request is sent now to learn them, and whether their scores are independent (`multi_label`).
    """

    def __init__(
        self,
        url: str,
        labels: Sequence[Any] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        multi_label: bool = False,
        batch_size: int = 32,
        timeout: float = 30,
        retries: int = 2,
        request: Callable[[list[str]], Any] | None = None,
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
        login = unquote(address.auth or "", "latin-1")  # as urllib3 encodes it
        if login and "authorization" not in map(str.lower, headers or ()):
            headers = {**urllib3.make_headers(basic_auth=login), **(headers or {})}
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        given = " ".join([*(headers or {}).values(), login, address.query or ""])
        self._credentials = re.findall(r"[^\s:&=]{8,}", given)
        self._batch_size = checked_count("batch_size", batch_size, 1, 1024)
        self._retries = urllib3.Retry(
            checked_count("retries", retries, 0, 100),
            read=0,  # sending a slow batch again would only double the wait
            allowed_methods=["POST"],
            status_forcelist=_OVERLOADED,
            raise_on_status=False,
            backoff_factor=0.2,
            retry_after_max=max(int(timeout), 1),
        )
        self._request, self._response = request, response
        self._is_tei: bool | None = False if request else None  # None until it has answered
        self._pools: dict[int, urllib3.PoolManager] = {}  # by process: a fork must not share one
        self.multi_label = multi_label
        names = checked_labels(self._learn() if labels is None else labels)
        super().__init__(self._rows, names, self.multi_label)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def __repr__(self) -> str:
        return f"<RemoteModel: {self._name}>"

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        try:
            return super().probabilities(texts)
        except RemoteError:
            raise
        except Error as error:
            raise RemoteError(f"{self._name} gave an unusable answer.", str(error)) from error

    def _body(self, texts: list[str], is_tei: bool | None) -> Any:
        if self._request:
            return self._request(texts)
        if not is_tei:
            return {"inputs": texts, "parameters": {"top_k": None}}
        # It reads a flat list as a pair, refuses an empty text, and gives every model a softmax.
        return {"inputs": [[text or " "] for text in texts], "raw_scores": self.multi_label}

    def _post(self, body: Any) -> urllib3.BaseHTTPResponse:
        check_cancelled()
        if os.getpid() not in self._pools:
            self._pools = {os.getpid(): urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS)}
        try:
            reply = self._pools[os.getpid()].request(
                "POST",
                self._url,
                body=json.dumps(body),
                headers=self._headers,
                timeout=self._timeout,
                retries=self._retries,
                redirect=False,  # it would send the texts and the headers somewhere else
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise Unreachable(f"{self._name} gave no answer: {cause}") from None
        if reply.status != 200:
            raise self._refusal(reply)
        return reply

    def _refusal(self, reply: urllib3.BaseHTTPResponse) -> RemoteError:
        summary, said = f"{self._name} answered with the status {reply.status}.", self._said(reply)
        if limit := _BATCH_LIMIT.search(said):
            self._batch_size = min(self._batch_size, int(limit[1]))
        if limit or reply.status == 413:
            return _TooLarge(summary, said)
        return (Unreachable if reply.status in _OVERLOADED else RemoteError)(summary, said)

    def _said(self, reply: urllib3.BaseHTTPResponse) -> str:
        text = reply.data[:4096].decode(errors="replace")
        for credential in self._credentials:
            text = text.replace(credential, "[hidden]")
        text = "".join(filter(str.isprintable, " ".join(text.split())))[:300]
        return text and f"It said: {text}"

    def _ask(self, texts: list[str], read: Callable[[Any], Any]) -> list[Any]:
        is_tei = self._is_tei
        reply = self._post(self._body(texts, is_tei))
        try:
            answers = self._response(reply.json()) if self._response else reply.json()
            if is_tei is None:  # so there was one text, whose labels only that server lists flat
                self._is_tei = len(answers) > 1 and "label" in answers[0]
                if self._is_tei:
                    return self._ask(texts, read)
            if isinstance(answers, list) and len(answers) == len(texts):
                return [read(answer) for answer in answers]
        except (ValueError, LookupError, TypeError):
            pass
        raise RemoteError(
            f"{self._name} did not answer with a list that holds, for each text, probabilities "
            'or {"label", "score"} objects. Pass response= to pick them out of its reply.',
            self._said(reply),
        )

    def _learn(self) -> list[str]:
        (scores,) = self._ask(["a"], _named_scores)
        if scores and len(scores) > 1:
            left_out = 1 - sum(scores.values())
            most = max(_MOST_LEFT_OUT * min(scores.values()), SUM_TOLERANCE)
            self.multi_label |= not -SUM_TOLERANCE <= left_out <= most
            if self.multi_label or left_out <= 0.01:
                return sorted(scores)
        raise Error(
            f"{self._name} does not name all its labels. Pass labels=, or set multi_label if its "
            "scores are independent."
        )

    def _row(self, answer: Any) -> Any:
        scores = _named_scores(answer)
        if scores is None:
            return answer
        if not scores.keys() <= set(self.labels):
            raise RemoteError(f"{self._name} answered with a label that is not in {self.labels}.")
        missing, rest = len(self.labels) - len(scores), max(1 - sum(scores.values()), 0)
        # What is left of 1 is one missing label's score. Among several it is a guess.
        if (missing and self.multi_label) or (missing > 1 and rest > SUM_TOLERANCE):
            raise RemoteError(
                f"{self._name} scored {len(scores)} of {len(self.labels)} labels, and the others "
                "could change the vote. Have it return them all, by its settings or with request=."
            )
        row = [scores.get(label, rest / max(missing, 1)) for label in self.labels]
        return sigmoid(np.array(row)) if self._is_tei and self.multi_label else row

    def _rows(self, texts: list[str]) -> list[Any]:
        rows: list[Any] = []
        most = len(texts)
        if self._is_tei is None and not texts[0]:
            self._ask(["a"], _named_scores)
        while len(rows) < len(texts):
            count = 1 if self._is_tei is None else min(most, self._batch_size)
            batch = texts[len(rows) : len(rows) + count]
            try:
                rows += self._ask(batch, self._row)
            except _TooLarge:
                if len(batch) == 1:
                    raise
                most = len(batch) // 2
        return rows
