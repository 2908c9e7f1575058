"""`nmt export`."""

from nmt.commands.options import ExportFlags
from nmt.commands.process import Process
from nmt.export import export_model


def export(options: ExportFlags, process: Process) -> None:
    process.use_threads(options.threads)
    settings = options.model_dump(include={"average", "force", "device", "src", "tgt", "format"})
    export_model(options.model, options.output, **settings)
