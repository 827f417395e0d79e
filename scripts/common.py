"""What the scripts share: the argument parser, decoding audio, and writing CSV files."""

import argparse
import csv

import numpy as np

from sparsetone.audio.file import open_file
from sparsetone.audio.sources import FileSource


def make_parser(description):
    """Return an argument parser whose help keeps the line breaks of the description."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )


def decode_chunks(path):
    """Return the samples of an audio file as a list of mono float32 arrays at 22,050 Hz."""
    with open_file(path) as file:
        return list(FileSource(file).chunks())


def decode(path):
    """Return the samples of an audio file as one array."""
    return np.concatenate(decode_chunks(path))


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
