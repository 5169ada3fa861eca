# shellcheck shell=bash
# Completion for swctl. Every word comes from its own help, so a new command or key needs nothing here.

# The words that start the rows of a help's tables: commands, verbs, views, formats and faults.
_swctl_choices() {
    sed -nE '/^Example/q
        1{s/^Usage: swctl (fabric [a-z]+|ib|probe) ([a-z|]+) .*/\2/; T; s/\|/ /g; p}
        s/^  ([a-z][a-z0-9-]*)(, ([a-z]+))? .*/\1 \3/p'
}

_swctl_options() {
    sed -nE 's/^  (-[a-z], )?(--[a-z-]+).*/\2/p'
}

_swctl_takes_value() { # OPTION HELP
    grep -qE -- "^  (-[a-z], )?$1 [A-Z[]|^  $1, --[a-z-]+ [A-Z]" <<<"$2" 2>/dev/null
}

# shellcheck disable=SC2016 # the backquotes are Markdown's
_swctl_settings() { # PROGRAM [SECTION [KEY]]: the sections, or one's keys, or a key's values
    local reference

    reference=$("$1" help config | sed "/^# A fabric/q")
    if (($# == 1)); then
        sed -nE 's/^## `\[([a-z0-9-]+).*/\1/p' <<<"$reference"
        return
    fi
    [[ $2${3-} =~ ^[a-z0-9_-]+$ ]] || return 0
    reference=$(awk -v start="^## .\\\\[$2[] ]" '/^## / { inside = $0 ~ start } inside' <<<"$reference")
    if (($# == 2)); then
        sed -nE 's/^\| `([a-z0-9_]+)`.*/\1/p' <<<"$reference"
    else
        sed -nE 's/^\| `'"$3"'` \| (([a-z0-9.-]+, )*[a-z0-9.-]+) or ([a-z0-9.-]+) \|.*/\1 \3/p' \
            <<<"$reference" | tr -d ,
    fi
}

_swctl_ports() { # PROGRAM SOCKET-OPTION...
    timeout 1 "$@" show ports --all 2>/dev/null | sed -nE '2,/^$/s/^([[:alnum:]_.-]+) .*/\1/p'
}

_swctl() {
    local program=${1/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]} words=() socket=() command=()
    local help choices='' key='' index word

    help=$("$program" --help 2>/dev/null) || return 0
    # Bash makes three words of key=value.
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == -- ]]; then
            mapfile -t COMPREPLY < <(((index + 1 < COMP_CWORD)) || compgen -c -- "$current")
            return 0
        elif [[ $word == -* ]]; then
            _swctl_takes_value "$word" "$help" || continue
            [[ ${COMP_WORDS[++index]} != = ]] || ((++index))
            ((index < COMP_CWORD)) || return 0
            [[ $word != --socket ]] || socket=(--socket "${COMP_WORDS[index]}")
        elif [[ ${COMP_WORDS[index + 1]} == = ]]; then
            ((index += 2, index < COMP_CWORD)) || key=$word
        elif ((${#command[@]} == 0)) || [[ ${command[*]} == fabric ]]; then
            # Only a known word is run, and only for its help.
            [[ " $(_swctl_choices <<<"$help" | xargs) " == *" $word "* ]] || return 0
            command+=("$word")
            help=$("$program" "${command[@]}" --help 2>/dev/null)
        else
            words+=("$word")
        fi
    done

    [[ $current != = ]] || current=
    case $current:${command[0]-}:${#words[@]}:${words[0]-} in
    -*) choices=$(_swctl_options <<<"$help") ;;
    *:set:0: | *:unset:0:) choices=$(_swctl_settings "$program") ;;
    *set:1:port | *:capture:0: | *:trace:0: | *:inject:1:* | *:probe:[12]:*)
        choices=$(_swctl_ports "$program" "${socket[@]}")
        ;;
    *:unset:*) choices=$(_swctl_settings "$program" "${words[0]}") ;;
    *:set:*)
        choices=$(_swctl_settings "$program" "${words[0]}" ${key:+"$key"})
        if [[ -z $key && -n $choices ]]; then
            choices=${choices//$'\n'/= }=
            compopt -o nospace 2>/dev/null
        fi
        ;;
    *:help:0:) choices=$(_swctl_choices <<<"$help" && "$program" --help | _swctl_choices) ;;
    *:0: | *:trace:1:*) choices=$(_swctl_choices <<<"$help") ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current" | sort -u)
}

# Where there is no word to offer, files are.
complete -o default -F _swctl swctl
