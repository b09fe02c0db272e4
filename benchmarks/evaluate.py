"""`python -m benchmarks.evaluate DATA` prints how well the detectors, CheckCalls and cuts do on labelled data."""

import sys
from pathlib import Path

from benchmarks import eval_agent_text, eval_calls, eval_names, eval_quarantine, eval_redaction, eval_retention

if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "redaction", "examples.jsonl").is_file():
        sys.exit("Name the folder that holds redaction/, injection/, tool-calls/ and retention/: make eval DATA=FOLDER")
    eval_redaction.main(Path(sys.argv[1]))
    print()
    eval_agent_text.main()
    print()
    eval_names.main(Path(sys.argv[1]))
    print()
    eval_quarantine.main(Path(sys.argv[1]))
    print()
    eval_calls.main(Path(sys.argv[1]))
    print()
    eval_retention.main(Path(sys.argv[1]))
