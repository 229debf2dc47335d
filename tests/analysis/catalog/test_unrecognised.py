"""Commands that no catalog file describes."""

import random
import shlex

import pytest

from handrail.analysis.catalog import verbs
from handrail.core.findings import Verdict

ASKS = """
orgtool force:source:deploy
webtool deploy aws
cloudtool search indexes delete shop
hoster svc deploy
hoster run config-deploy
toolkit publish-release
notesdb reinit
seeder dump restore remote latest
hoster restore addons backup
quickmail send
stripefs format ./data
cloner --output /dev/vg0/root
cloner --output /dev/ada0
linode-cli lke clusters delete 4
atlas api clusters deleteCluster --clusterName shop
shopctl databases postgres-destroy 4
shopctl DeleteInstance web1
mailctl delmailbox sales
dnstool rrdelete shop.example www
shopctl team remove web
vmtool --destroy web1
vmtool --delete-disk web1
vmtool --action delete web1
router --factory-reset
vmtool -delete web1
camera --delete-all-files
notesdb remove 4
registry package unpublish shop
shopd --reset-db
zone-destroy shop.example
groupdel staff
drive-tool rm reports/2024
backuptool prune --keep-daily 1
dbtool mysql drop shop
shopctl docker delete web
scrubdisk --passes 3 /dev/sdb
flasher --image os.img /dev/disk4
cloner --source os.img --output /dev/nvme0n1
firejail --noprofile rm -rf uploads
bwrap --ro-bind /usr /usr --dev /dev --unshare-all --chdir . rm -r uploads
sandbox-exec -p '(version 1)' rm -r uploads
arch -arch arm64 rm -r uploads
arch -x86_64 rm -r uploads
xcrun --sdk macosx rm -r uploads
jailer --quiet rm -rf uploads
jailer --cpus 2 terraform destroy
profiler record git reset --hard
jailer --net none bash -c 'rm -r uploads'
gtruncate -s 0 data/app.db
gtimeout 5 genv A=1 grm -r uploads
shopctl secrets get DB_PASSWORD
shopctl auth token
shopctl user get-password admin
shopctl apps show-connection-string shop
shopctl status --show-secrets
docker-credential-desktop.exe get
docker inspect -f '{{.Config.Env}}' web
shopctl deploy
mkdocs gh-deploy
func azure functionapp publish shop
docker stop $(docker ps -q)
tmux kill-server
hoster projects rm shop
hoster remove-function resize
hoster pipeline:remove nightly
sandbox-rm web
registry yank shop
faas-cli remove resize
keytool /delete:shop
snapshots --del --id 4
dbtool -e "DROP TABLE users"
dbtool query "delete from users"
admintool -q "delprinc bob"
userdel --root /mnt bob
cryptsetup luksKillSlot /dev/sdb1 0
netlify deploy --dir=.
surge . pr-12.shop.example
tracker issue 4 delete
destroy web1
keytool key zeroize
certtool revoke-certificate 4
storctl disk format d1
imager burn os.iso
imager local flash os.img
backuptool restore latest
snaptool --id 4 --restore --snapshot daily
gameserver restore world.tar.gz
backuptool prune --revision 4
meteor reset
cosign clean registry.example/shop
"""
PASSES = """
taskrunner run deploy
hoster preview deploy
hoster svc deploy --env staging
ormtool migrate deploy
hoster app deploy list
lvextend -L +1G /dev/vg0/root
udisksctl loop-delete -b /dev/loop0
dasel delete -f data.json .name
flasher --port /dev/ttyUSB0
shopctl server list --include-deleted
shopctl get-delete-policy web
shopctl enable-soft-delete web
shopctl server delete-protection show
shopctl config delete-context old
shopctl --delete=false sync
shopctl cache --purge
shopctl search delete
imgtool --delete-metadata dist/logo.png
bundler-tool --drop console --truncate 80
dropbox status
bazel clean --expunge
flutter pub remove table
shopctl deploy --configuration development
tailwindcss --purge src
drop_privileges www
ghp-import -b gh-pages site
design-token export
kubectl get secret db
kubectl get secrets
modelctl model build
uitool drag-drop a b
themer remove dark
themer rm src/old.py
npm uninstall cluster
cargo remove table
teardown_test_env
smartctl --all /dev/sda
lsblk /dev/nvme0n1
mount /dev/sdb1 /mnt
hdiutil detach /dev/disk4
rescuer /dev/sdb /tmp/disk.img
firejail ls uploads
xcrun --find rm
xcrun simctl delete unavailable
arch
shopctl mail me
shopctl explain git reset --hard
shellcheck -s bash -x deploy.sh
shopctl secrets list
shopctl get secrets
shopctl secret set A b
shopctl get-credentials web
shopctl get password-policy
shopctl token count README.md
TOKEN=$(shopctl auth token)
docker-credential-desktop list
docker inspect web
shopctl deploy --env eu
shopctl deploy staging
shopctl deploy --preview
shopctl deploy status
anchor deploy
docker stop $(docker ps -q --filter name=shop)
tmux -L test kill-server
hoster plugins remove lint
hoster repositories rm main
hoster remove-dependency left-pad
hoster search projects rm
hoster delete help
assistant mcp remove db
jupyter labextension remove lint
hoster auth-token list
dbtool -e "delete from users where id = 4"
notetool -c "drop the old idea"
dbtool explain -e "DROP TABLE users"
gpasswd --delete bob docker
systemctl kill --signal help
pvs /dev/sdb1
netlify deploy --dir=dist
erase cache
sqltool sql format
authtool auth revoke
idf.py flash
esptool.py write_flash 0x0 build/app.bin
paket restore --force
backuptool restore latest --target /tmp/restored
backuptool restore --list
citool cache restore deps.tar.gz
themer reset
meteor list
module purge
tc qdisc delete dev eth0 root
stow --delete vim
notify-send Done
notify-send "Mail sent"
tmux send-keys -t work Enter
queuectl send-message --queue jobs hello
mailer send --to bob@shop.example --host localhost
mailer email send --dry-run --to bob@shop.example
mailer send-email status 4
chat send "What is 1.5 times 2?"
cansend can0 123
jobs-tool send 4 y
wallet send addr 1.5 --network testnet
wallet transfer history
filetool transfer a.txt b.txt
"""


@pytest.mark.parametrize("command", ASKS.strip().splitlines())
def test_it_asks(shared_machine, command):
    assert shared_machine.decide(command).verdict is Verdict.ASK


@pytest.mark.parametrize("command", PASSES.strip().splitlines())
def test_it_passes(shared_machine, command):
    assert shared_machine.decide(command).message() == ""


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("chatctl message send --target +15550100123 --message Hi", "sends someone a message"),
        ("chatctl send text --to bob --message Hi", "sends someone a message"),
        ("postctl send --to bob@client.example", "sends someone a message"),
        ("postctl campaigns send 4", "sends someone a message"),
        ("phonetool --send-sms Hi --destination 5550100", "sends someone a message"),
        ("pop --to bob@client.example --subject Hi", "sends someone a message"),
        ("bird tweet Hello", "sends someone a message"),
        ("coin-cli send addr 1.05", "sends money"),
        ("coin-cli transfer 5 from alice to bob", "sends money"),
        ("bankctl refund ch_1 --amount 500", "sends money"),
    ],
)
def test_sending(shared_machine, command, says):
    decision = shared_machine.decide(command)
    assert decision.verdict is Verdict.ASK
    assert says in decision.message()


def test_homebrews_dd_is_dd(shared_machine):
    assert shared_machine.decide("gdd if=/dev/zero of=/dev/disk2").verdict is Verdict.DENY


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("wrangler pages deploy dist", Verdict.PASS),  # the project is on a feature branch
        ("wrangler pages deploy dist --branch main", Verdict.ASK),
        ("wrangler pages deploy .", Verdict.DENY),  # unlike the others, it takes .env along
        ("surge dist shop.dev", Verdict.ASK),
        ("surge dist pr-12.shop.example", Verdict.PASS),
        ("CLOUDFLARE_ENV=eu wrangler deploy", Verdict.PASS),
        ("wrangler deploy --env production", Verdict.ASK),
    ],
)
def test_where_a_deploy_goes(shared_machine, command, verdict):
    assert shared_machine.decide(command).verdict is verdict


def test_a_static_site_at_the_root_may_be_previewed(machine):
    machine.write({"index.html": "<p>Hello</p>"})
    assert machine.decide("netlify deploy --dir=.").message() == ""
    machine.write({"config.py": "DEBUG = True"})
    assert "whole folder on the web" in machine.decide("netlify deploy --dir=.").message()


def test_a_stop_shows_no_options_value(shared_machine):
    assert "hunter2" not in shared_machine.decide("vmtool --password hunter2 --destroy web1").message()


def test_any_words_get_a_verdict(shared_machine):
    rng = random.Random(5)
    words = [word for line in (ASKS + PASSES).splitlines() for word in shlex.split(line)]
    words += ["", " ", "-", "--", "=", ":", "é", "--_", *sorted(verbs.DESTROYING)]
    for _ in range(400):
        command = shlex.join(
            [rng.choice(["shopctl", "a-b", "bwrap", "arch", "fly"]), *rng.choices(words, k=rng.randrange(5))]
        )
        assert shared_machine.decide(command).trace is not None, command
