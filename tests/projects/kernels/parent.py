import subprocess
import sys

subprocess.run([sys.executable, "main.py"], check=True)
