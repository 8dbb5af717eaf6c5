"""Runs one case: python main.py CASE NUMBER. With the number 0, nothing goes wrong."""

import multiprocessing
import sys
import threading

import lab


def segfault(number):
    def callback(given):
        secret = {"twice": given * 2}
        lab.crash(number)  # calls crash
        return secret

    lab.apply(callback)  # calls apply


def abort(number):
    lab.give_up(number)  # calls give_up


def overflow(number):
    lab.fill(4 + number)  # calls fill


def deadlock(number):
    def work():
        lab.mutex_then_gil()  # in the worker

    threading.Thread(target=work).start()
    print("ready", flush=True)
    lab.gil_then_mutex(not number)  # in the main thread


def worker(number):
    with multiprocessing.Pool(2) as pool:
        pool.map(segfault, [0, number])


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))  # runs the case
