"""Hide the copies to and from a GPU behind its work, with pinned memory and streams."""

import sys
import time

import tinycuda as tc

CHUNKS, ROWS, WIDTH = 16, 2048, 2048


def process(
    chunks: list[tc.Tensor], weights: tc.Tensor, streams: list[tc.cuda.Stream]
) -> list[tc.Tensor]:
    results = []
    for index, chunk in enumerate(chunks):
        with streams[index % len(streams)]:
            results.append(tc.tanh(chunk.cuda() @ weights).cpu(non_blocking=True))
    tc.cuda.synchronize()
    return results


def main() -> None:
    if not tc.cuda.is_available():
        sys.exit("This example needs a GPU.")
    rng = tc.random.default_rng(0)
    weights = rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH), dtype=tc.float32, device="cuda")
    data = rng.random((CHUNKS, ROWS, WIDTH), dtype=tc.float32, device="cuda")
    chunks = list(data.cpu(non_blocking=True))

    answers = []
    for count in (1, 3):
        streams = [tc.cuda.Stream() for _ in range(count)]
        process(chunks, weights, streams)  # fills the pools
        start = time.perf_counter()
        results = process(chunks, weights, streams)
        print(f"{count} stream(s): {(time.perf_counter() - start) * 1e3:.1f} ms")
        answers.append(tc.stack(results).numpy())
        del results
    assert (answers[0] == answers[1]).all()
    print("The results are equal.")


if __name__ == "__main__":
    main()
