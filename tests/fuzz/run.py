#!/usr/bin/python3
"""Runs a fuzz target from its seeds: briefly and the same every time, or for long, going on from its last corpus.

tests/fuzz/seeds/NAME starts with a line of libFuzzer's flags, where -runs counts only for the short run. Each line
"== TITLE" then starts a seed, in which %{00 ff} and %{24 zeros} stand for bytes. "== files PATTERN" takes files of the
project.
"""
import argparse
import glob
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Addresses differ from run to run, and would reach the mutations through the operands of comparisons.
REPEATABLE = ['-seed=1', '-use_cmp=0', '-reload=0']
HANG_SECONDS = 25


def spell_bytes(found: re.Match[bytes]) -> bytes:
    text = found[1].decode()
    return bytes(int(text.removesuffix(' zeros'))) if text.endswith(' zeros') else bytes.fromhex(text)


def read_seeds(name: str) -> tuple[list[str], list[bytes]]:
    flags, *rest = re.split(rb'\n== (.*)', Path('tests/fuzz/seeds', name).read_bytes().removesuffix(b'\n'))
    seeds = []
    for title, text in zip(rest[::2], rest[1::2]):
        if not title.startswith(b'files '):
            seeds.append(re.sub(rb'%\{([^}]*)\}', spell_bytes, text[1:]))
            continue
        paths = sorted(glob.glob(title.decode().removeprefix('files ')))
        if not paths:
            sys.exit(f'the seeds of {name} name {title.decode()}, and there are none')
        seeds += [Path(path).read_bytes() for path in paths]
    return flags.decode().split(), seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--long', type=int, metavar='SECONDS')
    parser.add_argument('program', type=Path)
    args = parser.parse_args()
    name = args.program.name.removeprefix('fuzz_')
    flags, seeds = read_seeds(name)
    kept = Path('build/fuzz/runs', name)
    corpus = kept / 'corpus'
    corpus.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        # As a list, since the order of a folder's files differs between file systems.
        paths = [os.path.join(folder, str(index)) for index in range(len(seeds))]
        for path, seed in zip(paths, seeds):
            Path(path).write_bytes(seed)
        command = [str(args.program), *flags, f'-seed_inputs={",".join(paths)}', f'-artifact_prefix={kept}/']
        if args.long is None:
            print(f'[ RUN      ] {name}', flush=True)
            if subprocess.call(command + REPEATABLE):
                return 1
            print(f'[       OK ] {name}')
            return 0
        with open(kept / 'log', 'w') as log:
            command += ['-runs=-1', f'-max_total_time={args.long}', f'-timeout={HANG_SECONDS}', str(corpus)]
            failed = subprocess.call(command, stderr=log) != 0

    lines = (kept / 'log').read_text(errors='replace').splitlines()
    if failed:
        print(*lines[-60:], f'FAIL {name}: the whole log is {kept}/log', sep='\n')
    else:
        print(f'ok   {name}: {lines[-1].removeprefix("Done ")}')
    return int(failed)


if __name__ == '__main__':
    sys.exit(main())
