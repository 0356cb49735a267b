"""Secrets in a command line reach neither the profile nor anything that is made from it."""
import gzip
import json
import random
import shlex
import string

import pytest


def stored(takt, *words):
    return takt.run("true", *words, flags=["--sample", "off"])["command"].removeprefix("true ")


@pytest.mark.parametrize("typed, shown", [
    ("--password=a --secret-key b -token c API_TOKEN=d n=1",
     "--password=*** --secret-key *** -token *** API_TOKEN=*** n=1"),
    ("PGPASSWORD=a MYSQL_PWD=b --apiKey=c --APIKEY d -Ddb.pass=e --credentials 'f g' -n 4",
     "PGPASSWORD=*** MYSQL_PWD=*** --apiKey=*** --APIKEY *** -Ddb.pass=*** --credentials '***' "
     "-n 4"),
    ("-x TOKEN=a -genv HF_TOKEN b -x SECRET ./app",
     "-x TOKEN=*** -genv HF_TOKEN *** -x SECRET ./app"),
    ("--export=ALL,TOKEN=a,b --password -a --use-token --verbose",
     "--export=ALL,TOKEN=*** --password *** --use-token --verbose"),
    ("db://me:a@host/x redis://:b@host s3://me:c/d@e@host https://0123456789abcdefghij@host/x",
     "db://me:***@host/x redis://:***@host s3://me:***@host https://***@host/x"),
    ("https://host/x?a=1&access_token=b&c=2&sig=d https://my-token:e@host",
     "https://host/x?a=1&access_token=***&c=2&sig=*** https://my-token:***@host"),
    ("""bash -ec 'TOKEN="a b" ./app --key c;export SECRET=d&&ls'""",
     """bash -ec 'TOKEN="***" ./app --key ***;export SECRET=***&&ls'"""),
    ("'host=h password=a dbname=d' 'Data Source=h;Pwd=b'",
     "'host=h password=*** dbname=d' 'Data Source=h;Pwd=***'"),
    ("""-H 'Authorization: Bearer a' -u me:b -d '{"n": 1, "secret": "c"}'""",
     """-H 'Authorization:***' -u me:*** -d '{"n": 1, "secret": "***'"""),
    ("""python3 -c 'env["KEY"] = "a" ; go(token="b")'""",
     """python3 -c 'env["KEY"] = "***" ; go(token="***'"""),
])
def test_only_the_secrets_are_masked(takt, typed, shown):
    assert stored(takt, *shlex.split(typed)) == shown


def test_words_that_only_look_alike_stay(takt):
    line = ("--keyboard us --keyword=x --monkey 3 --tokenizer bpe --max-tokens 100 --num_keys=5 "
            "--key-size 16 --passes 2 --bypass x --author me --no-password db PWD=/home/me "
            "keys.txt token out secrets/a:b http://host:80/a@b ssh://git@host/x -u 10:10 "
            "Token::parse '' 'a  b' it's")
    assert stored(takt, *shlex.split(line.replace("it's", '"it\'s"'))) == line


def test_a_secret_that_the_stored_length_would_cut_is_masked(takt):
    line = stored(takt, "x" * 880, "db://me:" + "hidden" * 30 + "@host", "y" * 100)
    assert " db://me:***@host y" in line and not line.endswith("y" * 100)


def test_no_output_holds_a_secret(takt):
    takt("run", "-o", "p", "--format", "html", "--", "sh", "-c", "TOKEN=s3cr3t true")
    outputs = [path.read_bytes() for path in (takt.folder / "p").iterdir()]
    outputs += [takt(*words, "p").stdout.encode() for words in (["report"], ["top", "--once"])]
    if takt("export", "p", "--format", "pprof", "-o", "pprof", status=None).returncode == 0:
        data = (takt.folder / "pprof").read_bytes()
        outputs.append(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    assert sum(b"TOKEN=***" in output for output in outputs) >= 4
    assert not any(b"s3cr3t" in output for output in outputs)


def random_secret(chance):
    """Returns words with a secret, whose letters are all Q."""
    value = "Q" + "".join(chance.choices("QQQ ;&|=:@/,'\"\\$()-", k=chance.randrange(6))) + "Q"
    parts = [*chance.choice([[], ["db"], ["my", "api"]]),
             chance.choice(["password", "token", "secret", "key", "credential", "credentials"]),
             *chance.choice([[], [], ["value"]])]
    name = chance.choice(["_".join(parts).upper(), "-".join(parts), ".".join(parts),
                          "".join(part.title() for part in parts)])
    plain = value.replace("&", "").replace("/", "")
    return chance.choice([
        [f"--{name}={value}"], [f"--{name}", value], [f"-{name}", value], [f"{name}={value}"],
        ["-x", f"{name}={value}"], ["-genv", name, value], [f"--env={name}={value}"],
        [f"db://me:{value.replace('://', '')}@host/x"], [f"https://host/x?n=1&{name}={plain}"],
        ["-H", f"{name}: {value}"], [json.dumps({"n": 1, name: value})]])


@pytest.mark.parametrize("seed", range(3))
def test_random_commands_lose_their_secrets_and_keep_the_rest(takt, seed):
    chance = random.Random(seed)
    for _ in range(20):
        words, kept = [], []
        for number in range(4):
            kept.append(f"input{number}")
            piece = [*random_secret(chance), kept[-1]]
            for _ in range(chance.randrange(3)):
                piece = ["sh", "-c", shlex.join(piece)]
            words += piece
        line = stored(takt, *words)
        assert "Q" not in line and all(word in line for word in kept), words


def test_any_bytes_are_taken(takt):
    chance = random.Random(0)
    pieces = [*string.punctuation, " ", "\n", "://", "$(", "key", "sh", "-c", "-u", "\udcff"]
    for _ in range(5):
        words = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(3000)]
        assert stored(takt, "first", *words, "".join(words)).startswith("first ")
