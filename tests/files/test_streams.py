import io
import subprocess
import sys

from hannan.formats.files import save


def test_saving_to_a_stream_by_name_keeps_what_it_appends_to(tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    program = "from hannan.formats.files import save; save('/dev/stdout', b'after')"
    with log.open("ab") as file:
        subprocess.run([sys.executable, "-c", program], stdout=file, check=True)
    assert log.read_text() == "before\nafter"


def test_an_export_cannot_steer_a_terminal(monkeypatch):
    class Screen(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := Screen()))
    save("-", "Zoë\x1b[2J\t\x9b1\n".encode())
    assert screen.getvalue().decode() == "Zoë\\x1b[2J\t\\x9b1\n"
