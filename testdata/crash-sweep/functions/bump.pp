# Adds a line to a log, and gives the number of lines that it then has.
function sweep::bump(String $log, TargetSpec $target = 'a') >> Integer {
  Integer(run_command("echo >> logs/${log}; grep -c '' logs/${log}", $target).first['stdout'].chomp)
}
