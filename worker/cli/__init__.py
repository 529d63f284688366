"""The `sre` command. Commands import what they need as they run, so that `--help` is quick."""

import os
import sys
from contextlib import suppress

import click
from click.core import ParameterSource

from sre.errors import UserError
from worker.cli import check, demo, evaluate, model, produce, reproduce, worker
from worker.cli.console import report_failure
from worker.cli.options import MODEL_OPTIONS


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="sre-stream")
def cli() -> None:
    """Learn to spot rare events on a drifting Kafka stream. Start with `sre demo`.

    Any option can also be set by an SRE_* variable (--chunk-size is SRE_CHUNK_SIZE), or in a TOML
    file given with --config.
    """


for command in (
    check.check,
    demo.demo,
    evaluate.evaluate,
    model.model,
    produce.produce,
    reproduce.reproduce,
    worker.worker,
):
    cli.add_command(command)


def main() -> None:
    # Our matrices are small: spare BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(cli.main(prog_name="sre", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        see = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        _fail(_usage_message(error) + see, 2)
    except UserError as error:
        name, _, rest = str(error).partition(" ")  # the library names a setting as Python does
        _fail(f"{f'--{name}'.replace('_', '-') if name in MODEL_OPTIONS else name} {rest}", 1)
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # if it is the full disk, Python would try it again as it exits
        _fail(str(error), 1)
    except click.Abort:
        sys.exit(130)


def _usage_message(error: click.UsageError) -> str:
    message = error.format_message()
    # A stray word may be part of a secret that the shell has split.
    if message.startswith("Got unexpected extra") and error.ctx and error.ctx.params.get("kafka"):
        return "Got an extra argument; quote any value that holds a space."
    if isinstance(error, click.BadParameter) and error.ctx and error.param:
        source = error.ctx.get_parameter_source(error.param.name or "")
        if source is ParameterSource.ENVIRONMENT:
            return f"Invalid value for {error.param.envvar}: {error.message}"
    return message


def _fail(message: str, status: int) -> None:
    report_failure(message)
    sys.exit(status)
