"""The `sre` command. Commands import what they need as they run, so that `--help` is quick."""

import os
import sys

import click

from sre.errors import UserError
from worker.cli import demo, evaluate, model, produce, worker


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="sre-stream")
def cli() -> None:
    """Learn to spot rare events on a drifting Kafka stream. Start with `sre demo`.

    Any option can also be set by an SRE_* variable (--chunk-size is SRE_CHUNK_SIZE), or in a TOML
    file given with --config.
    """


for command in demo.demo, worker.worker, produce.produce, evaluate.evaluate, model.model:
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
        _fail(error.format_message() + see, 2)
    except UserError as error:
        _fail(str(error), 1)
    except click.Abort:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    click.echo("sre: " + " ".join(message.split()), err=True)
    sys.exit(status)
