"""The site. From the root of the checkout: sphinx-build -c docs . build/site

The root is the source folder, so that a relative link means the same here and on GitHub.
"""

import hashlib
import os
import sys
from pathlib import Path

from jupyter_client import KernelManager

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import kmref  # noqa: E402


def digest(*folders):
    files = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


project, release = "kmref", kmref.__version__
extensions = [
    "myst_nb",
    "sphinx_copybutton",
    "docs.site.docstrings",
    "docs.site.links",
    "docs.site.mathml",
    "docs.site.pages",
    "docs.site.reference",
]

root_doc = "README"
include_patterns = ["README.md", "benchmarks/*.md", "docs/**.md", "docs/reference/*.rst"]
exclude_patterns = [".*", "build", "**/.ipynb_checkpoints"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
highlight_language = "none"
smartquotes_action = "D"  # dashes only

# A lesson shows the package's source and results, so its outputs are cached for this source alone.
nb_execution_mode = "cache"
nb_execution_cache_path = str(ROOT / "build" / "lessons" / digest("kmref", "properties"))
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True
KernelManager.transport_encryption = "auto"  # or each kernel warns; MyST-NB has no option for it
# The process that runs a lesson draws into the page, and imports this checkout.
os.environ.pop("MPLBACKEND", None)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))

autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_type_aliases = {"F64": "F64"}
autosummary_generate = False
maximum_signature_line_length = 100
napoleon_numpy_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"kmref {release}"
html_static_path = ["site/style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"
