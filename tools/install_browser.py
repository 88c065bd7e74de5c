"""Makes sure that the page tests have a Chromium: the system's where it can be had, else Playwright's own."""

import os
import shutil
import subprocess
import sys

if shutil.which("chromium") is None:
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=False)
    if shutil.which("chromium") is None:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
