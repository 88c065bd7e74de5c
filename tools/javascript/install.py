"""Installs the tools in package.json. Where npm is missing it comes from Debian, or else from Node's own builds."""

import os
import shutil
import subprocess
import sys

if shutil.which("npm") is None and shutil.which("apt-get") and os.geteuid() == 0:
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    subprocess.run(["apt-get", "install", "-y", "-qq", "--no-install-recommends", "npm"], check=False)
if shutil.which("npm") is None:
    subprocess.run([sys.executable, "-m", "nodeenv", "--python-virtualenv", "--node=lts"], check=True)
subprocess.run([shutil.which("npm") or "npm", "install", "--include=dev"], check=True)
