from collections.abc import Mapping, Sequence

version: str

class Task:
    def wait(self, seconds: float, /) -> bool: ...
    def cancel(self) -> None: ...
    def take_steps(self) -> list[tuple[int, int]]: ...
    def take_notices(self) -> list[bytes]: ...
    def take_text(self) -> bytes: ...

class Context:
    def __init__(
        self,
        given: Mapping[bytes, bytes],
        sets: Sequence[bytes],
        profile: bytes,
        seed: int | None,
        variant: bytes,
        threads: int,
        every_rank: bool,
        network: bytes,
        /,
    ) -> None: ...
    def read(self, path: bytes, /) -> bytes: ...

class Question:
    top: int
    shard: bytes
    progress_file: bytes
    output: bytes
    cross_validate: bytes
    def __init__(self, command: str, inputs: Sequence[tuple[bytes, bytes | None]], /) -> None: ...
    def choose_evidence(
        self,
        paths: Sequence[bytes],
        scenario: bytes,
        families: Sequence[bytes],
        without_families: Sequence[bytes],
        from_priors: bool,
        described: Starter,
        /,
    ) -> None: ...

class Reply:
    def fill(self, question: Question, context: Context, /) -> Task: ...
    def merged_command(self) -> str: ...
    def render(self, form: str, context: Context, /) -> Task: ...

class Starter:
    model: bytes
    gpu: bytes
    gpus: int | None
    gpus_per_node: int | None
    technology: bytes
    sequence_length: bytes
    global_batch: bytes
    tokens: bytes
    files: Sequence[bytes]
    nodes: int | None
    search: bool
    output: bytes
    def write(self, context: Context, /) -> Task: ...

def example(name: bytes, /) -> bytes: ...
def without_comments(text: bytes, /) -> bytes: ...
def write_atomically(path: bytes, content: bytes, /) -> None: ...
