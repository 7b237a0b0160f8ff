import subprocess
import sys

SCRIPT = """
import logging
from enose_cli.log import show_log
from enose_deploy.instrument import log

show_log()
for _ in range(2):
    logging.getLogger("enose").warning("no onset in %s", "a\\x1b.csv")
    log.warning("s3: fault: no signal")
    log.info("Take the odour away.")
"""


def test_a_warning_about_data_comes_once_and_a_fault_or_prompt_every_time():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, encoding="utf-8")
    assert done.stderr.splitlines() == [
        r"warning: no onset in a\x1b.csv",
        *["warning: s3: fault: no signal", "Take the odour away."] * 2,
    ]
