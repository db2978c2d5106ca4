import argparse
import contextlib
import threading

from tests.support.provider import Provider, Script


def main():
    parser = argparse.ArgumentParser(description="A scripted model provider on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--script", type=Script.parse, help="the default script's fields, as JSON")
    options = parser.parse_args()
    with Provider(options.script, port=options.port, record=False) as provider:
        print(provider.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
