from repacket.cli import main

main(prog_name="repacket")
