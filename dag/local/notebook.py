"""Defines the job-related parts of dbutils for a notebook.

Usage: python notebook.py FILE [ARG ...]

As a program, it defines dbutils and then runs the source notebook FILE. As the
startup file of an IPython kernel, it only defines dbutils.

The notebook shares this module's globals. For that reason the functions have
the prefix _dagrun_ and import their modules locally.
"""


def _dagrun_create_dbutils():
    """Returns dbutils. Its parameter names match Databricks, so that keyword arguments work."""
    import json
    import os
    import sys
    from types import SimpleNamespace

    def read_json_file(environment_variable):
        with open(os.environ[environment_variable], encoding="utf-8") as file:
            return json.load(file)

    settings = read_json_file("DAGRUN_ATTEMPT")["task"]["notebook_task"]
    widgets = settings.get("base_parameters") or {}

    def declare_widget(name, defaultValue="", choices=None, label=None):
        widgets.setdefault(name, defaultValue)

    def get_widget(name):
        if name not in widgets:
            raise ValueError(f"the task has no parameter {name!r}")
        return widgets[name]

    def set_value(key, value):
        line = json.dumps({key: value}, allow_nan=False)
        with open(os.environ["DAGRUN_VALUES"], "a", encoding="utf-8") as file:
            print(line, file=file)

    def get_value(taskKey, key, default=None, debugValue=None):
        values_by_task = read_json_file("DAGRUN_UPSTREAM") or {}
        values = values_by_task.get(taskKey, {})
        if key not in values and default is None:
            raise ValueError(f"no upstream task {taskKey!r} has set {key!r}")
        return values.get(key, default)

    def exit_notebook(value=""):
        print(value)
        sys.exit(0)

    return SimpleNamespace(
        widgets=SimpleNamespace(
            get=get_widget,
            getAll=widgets.copy,
            text=declare_widget,
            dropdown=declare_widget,
            combobox=declare_widget,
            multiselect=declare_widget,
            remove=lambda name: None,
            removeAll=lambda: None,
        ),
        jobs=SimpleNamespace(taskValues=SimpleNamespace(set=set_value, get=get_value)),
        notebook=SimpleNamespace(exit=exit_notebook),
        # restartPython is only needed after %pip, and %pip cells are skipped.
        library=SimpleNamespace(restartPython=lambda: None),
    )


def _dagrun_translate_cell(path, lines, line_indices):
    """Translates the cell at line_indices to Python if it is a magic cell.

    It modifies lines in place and preserves line numbers. A magic cell is saved
    as comments, so ignoring an unsupported one would report success without
    running it. This function exits instead, and names path in the error.
    """
    import os
    import re
    import sys

    skipped_commands = ("%md", "%md-sandbox", "%pip", "%restart_python", "%load_ext", "%autoreload")

    magic_lines = {i: lines[i][len("# MAGIC "):] for i in line_indices if lines[i].startswith("# MAGIC")}
    command_index = next((i for i, line in magic_lines.items() if re.match(r"\s*%[\w-]", line)), None)
    if command_index is None:
        return
    command, remainder = re.match(r"\s*(%[\w-]+)\s*(.*)", magic_lines[command_index]).groups()
    magic_lines[command_index] = remainder
    argument = " ".join(magic_lines.values()).strip()
    is_single_path = re.fullmatch(r""""[^"]+"|'[^']+'|\S+""", argument)

    if command == "%python":
        for i, line in magic_lines.items():
            lines[i] = line
    elif command == "%run" and is_single_path:
        target_path = os.path.join(os.path.dirname(path), argument.strip("\"'"))
        lines[command_index] = f"_dagrun_run_notebook({target_path!r})"
    elif command not in skipped_commands:
        sys.exit(f"{path}:{command_index + 1}: this {command} cell cannot run outside a workspace")


def _dagrun_run_notebook(path):
    """Runs the source notebook at path in this module, so that its classes can be pickled."""
    import os
    import tokenize

    if not os.path.isfile(path):
        path += ".py"
    with tokenize.open(path) as file:
        lines = file.read().split("\n")

    separator_indices = [i for i, line in enumerate(lines) if line.startswith("# COMMAND -")]
    for start, end in zip([0] + separator_indices, separator_indices + [len(lines)]):
        _dagrun_translate_cell(path, lines, range(start, end))
    exec(compile("\n".join(lines), path, "exec"), globals())


dbutils = _dagrun_create_dbutils()

if "get_ipython" not in globals():
    import os
    import sys

    # Set up the interpreter as if the notebook were the main script.
    del sys.argv[0]
    __file__ = sys.argv[0]
    sys.path[0] = os.path.dirname(__file__)
    _dagrun_run_notebook(__file__)
