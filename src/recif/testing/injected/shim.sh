# Stands before a program on PATH. The recorder puts recif_scratch, recif_python and recif_preload above this.

# Off PATH, or a version manager could hand back to this shim for ever.
recif_path=":$PATH:"
while case $recif_path in *":$recif_scratch/bin:"*) true ;; *) false ;; esac; do
    recif_path="${recif_path%%":$recif_scratch/bin:"*}:${recif_path#*":$recif_scratch/bin:"}"
done
recif_path=${recif_path#:}
PATH=${recif_path%:}

recif_program=${0##*/}
record() {
    [ -x "$recif_python" ] || return 0
    exec "$recif_python" -I -S -c "import sys; sys.path.append(sys.argv.pop(1))
from _recif.$recif_program import main; main()" "$recif_scratch/python" "$@"
}

case $recif_program in
go | cargo)
    case " $* " in *" test "* | *" t "*) record "$@" ;; esac
    ;;
bun)
    [ "$1" != test ] || record "$@"
    # Nothing in bun puts the shims back for the scripts that it runs.
    recif_program=$(command -v bun)
    case $recif_program in */shims/*) ;; *) PATH=$recif_scratch/bin:$PATH ;; esac
    ;;
# Commands such as `PYTHONPATH=src pytest` and `NODE_OPTIONS=--experimental-vm-modules jest` drop the hooks.
node)
    case $NODE_OPTIONS in *"$recif_preload"*) ;; *)
        export NODE_OPTIONS="$recif_preload${NODE_OPTIONS:+ $NODE_OPTIONS}"
    esac
    ;;
*)
    case $PYTHONPATH in "$recif_scratch/python"*) ;; *)
        export PYTHONPATH="$recif_scratch/python${PYTHONPATH:+:$PYTHONPATH}"
    esac
    ;;
esac
exec "$recif_program" "$@"
