# Usage: zsh -f press-tab.zsh FOLDER LINE
# Types the line and a Tab into a zsh that has the folder's completions, and prints what the line becomes.
zmodload zsh/zpty
zpty shell TERM=dumb zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D; bindkey -e"
zpty -w shell 'show() { print "\nline""=<$BUFFER>" }; zle -N show; bindkey "^T" show; PS1="rea""dy:"'
zpty -r shell seen '*ready:*'
zpty -w -n shell "$2"$'\t\x14'
zpty -r shell seen '*line=<*>*'
zpty -d shell
print -r -- "${seen##*line=}"
