"""Sends chat requests concurrently, within a rate, and never pays for one twice."""

import hashlib
import json
import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit

from tqdm import tqdm

from rpdmw.errors import Error, import_extra, unknown
from rpdmw.limits import checked_count

FORMAT = 1
CUT_OFF = "cut off"
REASONING_TOKENS = 4096  # a reasoning model's thoughts count toward the reply's limit
_OPTIONAL = ("max_completion_tokens", "temperature")
_UNSUPPORTED = re.compile("unsupported|not support|unrecognized|unknown|not permitted", re.I)
GREETING = {"messages": [{"role": "user", "content": 'Text: "Hello."'}], "max_tokens": 16}
Request = dict[str, Any]


class Reply(NamedTuple):
    text: str
    problem: str | None
    own_temperature: bool = False  # the model refused ours


def _has_failed(reply: Reply) -> bool:
    """Whether the server would not take the request, as with a text that is too long."""
    return str(reply.problem).startswith("failed")


@dataclass(frozen=True)
class Endpoint:
    """The options of the `llm` generator."""

    endpoint: str = ""
    llm: str = ""
    api_key_env: str = "OPENAI_API_KEY"
    temperatures: Sequence[float] = (0.4, 0.7, 1.0)
    concurrency: int = 4
    requests_per_minute: int | None = None
    retries: int = 5
    journal: str | Path | None = None  # a file that keeps each reply as it arrives

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Endpoint":
        names = [field.name for field in fields(cls)]
        for name in options.keys() - names:
            raise unknown("option of the llm generator", name, names)
        self = cls(**options)
        checked_count("concurrency", self.concurrency, 1, 256)
        checked_count("retries", self.retries, 0, 100)
        if self.requests_per_minute is not None:
            checked_count("requests_per_minute", self.requests_per_minute, 1, 10**6)
        if not self.temperatures or not all(0 <= value <= 2 for value in self.temperatures):
            raise Error(f"Temperatures must be from 0 to 2, not {self.temperatures!r}.")
        return self

    def key_of(self, request: Request) -> str:
        return hashlib.sha256(json.dumps([self.llm, request], sort_keys=True).encode()).hexdigest()

    def saved_replies(self) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        if self.journal and Path(self.journal).exists():
            for line in Path(self.journal).read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):  # a line that a kill cut short
                    entry = json.loads(line)
                    if entry["format"] > FORMAT:
                        raise Error(f"{self.journal} is from a newer rpdmw. Upgrade rpdmw.")
                    own = entry.get("own_temperature", False)
                    replies[entry["key"]] = Reply(entry["text"], entry["problem"], own)
        return {key: reply for key, reply in replies.items() if reply.problem != CUT_OFF}

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        # Never the client's own default, which would send the texts to a third party.
        if not self.endpoint.startswith(("http://", "https://")) or not self.llm:
            raise Error(
                "Name the server and its model, as in --endpoint http://HOST/v1 --llm NAME."
            )
        replies = self.saved_replies()
        waiting = {key: r for r in requests if (key := self.key_of(r)) not in replies}
        path = Path(self.journal or os.devnull)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as journal:
                replies |= _Conversation(self, journal).ask_all(waiting)
        except OSError as error:
            raise Error(f"Cannot write {path}: {error}. The replies in it are kept.") from error
        answers = [replies[self.key_of(request)] for request in requests]
        if all(map(_has_failed, answers)):
            raise Error(f"Every request {answers[0].problem}")
        return answers


class _Conversation:
    def __init__(self, endpoint: Endpoint, journal: IO[bytes]) -> None:
        self.openai = import_extra("openai", "llm")
        self.endpoint, self.journal = endpoint, journal
        self.api_key = os.environ.get(endpoint.api_key_env, "").strip()
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise Error(
                f"The key in {endpoint.api_key_env} has characters that no header can hold."
            )
        self.lock, self.stopped, self.next_start = threading.Lock(), threading.Event(), 0.0
        self.refused_parameters: set[str] = set()
        self.has_answered, self.reasoning_tokens = False, 0
        # A redirect, or a proxy that sees plain HTTP, would take the texts to an unnamed server.
        transport = self.openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=endpoint.endpoint.startswith("https://"),
            event_hooks={"request": [self.wait_turn]},
        )
        try:
            self.host = urlsplit(endpoint.endpoint).netloc.rpartition("@")[2]
            self.client = self.openai.OpenAI(
                base_url=endpoint.endpoint,
                api_key=self.api_key or "none",
                max_retries=endpoint.retries,  # it backs off, and obeys Retry-After
                http_client=transport,
            )
        except Exception:  # the parser's message may quote a password
            raise Error("The endpoint is not a valid URL.") from None

    def wait_turn(self, _request: object) -> None:
        """Runs before every attempt, so retries count toward the rate too."""
        if rate := self.endpoint.requests_per_minute:
            with self.lock:
                start = max(self.next_start, time.monotonic())
                self.next_start = start + 60 / rate
            time.sleep(max(start - time.monotonic(), 0))

    def ask_all(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        with self.client, ThreadPoolExecutor(self.endpoint.concurrency) as pool:
            try:
                replies = pool.map(self.ask_and_save, requests, requests.values())
                shown = tqdm(replies, total=len(requests), unit="request", disable=None)
                return dict(zip(requests, shown, strict=True))
            finally:
                self.stopped.set()  # requests under way still finish, and are saved

    def ask_and_save(self, key: str, request: Request) -> Reply:
        if self.stopped.is_set():
            return Reply("", "failed")
        try:
            reply = self.reply_to(request)
            if reply.problem != CUT_OFF and not _has_failed(reply):
                entry = {"format": FORMAT, "key": key, **reply._asdict()}
                # The line break comes first, to close a line that a kill cut short.
                self.journal.write(b"\n" + json.dumps(entry).encode())
                self.journal.flush()
        except BaseException:
            self.stopped.set()
            raise
        return reply

    def reply_to(self, request: Request) -> Reply:
        reply = self.ask(request)
        if reply.problem == CUT_OFF:  # with the same limit and seed it would end the same way
            return self.ask(request | {"max_tokens": 2 * request["max_tokens"]})
        # The run ends now if the fault is not that of one text: a mere greeting fails too.
        if not self.has_answered and _has_failed(self.ask(request | GREETING)):
            raise self.failure(str(reply.problem).removeprefix("failed: "))
        return reply

    def ask(self, request: Request) -> Reply:
        parameters = self.parameters(request)
        try:
            completion = self.client.chat.completions.create(model=self.endpoint.llm, **parameters)
            choice = completion.choices[0]
            text, refused = choice.message.content or "", choice.message.refusal
        except (self.openai.BadRequestError, self.openai.UnprocessableEntityError) as error:
            if _UNSUPPORTED.search(str(error)):
                self.refused_parameters |= {name for name in _OPTIONAL if name in str(error)}
            if self.parameters(request).keys() != parameters.keys():
                return self.ask(request)
            return Reply("", f"failed: {self.without_key(error)[:300]}")
        except (self.openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as e:
            known = isinstance(e, self.openai.OpenAIError)
            cause = self.without_key(e)[:300] if known else "its reply is not a chat completion"
            # Without the cause attached, since a traceback would print it with the key.
            raise self.failure(cause) from None
        self.has_answered = True
        problems = {"length": CUT_OFF, "content_filter": "refusal"}
        problem = "refusal" if refused else problems.get(choice.finish_reason)
        details = getattr(completion.usage, "completion_tokens_details", None)
        if getattr(details, "reasoning_tokens", 0) or (problem == CUT_OFF and not text):
            self.reasoning_tokens = REASONING_TOKENS
        return Reply(self.without_key(text), problem, "temperature" not in parameters)

    def parameters(self, request: Request) -> Request:
        """The request as this server takes it. Reasoning models refuse `max_tokens`."""
        parameters = {name: request[name] for name in request.keys() - self.refused_parameters}
        is_old = "max_completion_tokens" in self.refused_parameters
        limit = parameters.pop("max_tokens") + self.reasoning_tokens
        return parameters | {"max_tokens" if is_old else "max_completion_tokens": limit}

    def failure(self, cause: str) -> Error:
        saved = " Run the same command again to resume." if self.endpoint.journal else ""
        return Error(f"The endpoint at {self.host} failed: {cause.rstrip('.')}.{saved}")

    def without_key(self, text: object) -> str:
        """Servers echo keys in their errors. A very short key is a placeholder, such as "x"."""
        return str(text).replace(self.api_key, "[key]") if len(self.api_key) > 7 else str(text)
