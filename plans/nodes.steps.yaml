description: Give names to the groups of nodes in $settings, for the steps that follow.

# A node's vars say what it should be:
#   role, index    such as compiler and 0
#   side           its availability group, A or B. Each side has one server, and its own database and compilers
#   server         where it gets its catalogs
#   database       on xlarge, where its PuppetDB keeps its data
#   *_units        the services that it must run at each point
#
# Its facts say what the survey found. Each is true or false:
#   running        the machine is switched on
#   empty          the PE installer has never been started on it
#   installed      the PE installer has finished on it
#   requested      it has sent a request for its certificate, and not yet fetched that
#   certified      it has a certificate for its role that the CA still honours
#   revoked        the CA has revoked the certificate that it has
#   serves         it runs Puppet Server
#   joining        it starts out as an agent, and has yet to become all that it should be
#   outdated       it does not have the version that is wanted
#   upgrading      it is marked as being upgraded
#   strayed        it is pointed at a former primary, or has not had a good run since it was pointed anew
#   stale_copy     it is a replica whose primary has been restored
#   needs_data     it is a database node that has yet to be given PuppetDB's data
#   awaits_data    its PuppetDB uses such a node
#   database_moved its PuppetDB is pointed at a database node that now has another name
#   left_behind    an upgrade ended without it
steps:
  - name: nodes
    description: All of the deployment's machines.
    eval: $settings['nodes']

  - name: primary_node
    description: The server that has the CA and the console.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'primary' }.first

  - name: replica_nodes
    description: The primary's standby, with replica=true, or else nothing.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'replica' }

  - name: replica_name
    description: Its certname, or empty text.
    eval: $replica_nodes.map |$node| { $node.name }.join('')

  - name: database_nodes
    description: On xlarge, the nodes that hold PuppetDB's database, one for each server.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'database' }

  - name: compiler_nodes
    description: On large and xlarge, the nodes that compile the agents' catalogs.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'compiler' }

  - name: agent_nodes
    description: The ordinary nodes that node_count asks for.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'agent' }

  - name: pe_nodes
    description: All but the agents.
    eval: $nodes.filter |$node| { $node.vars['role'] != 'agent' }

  - name: installer_nodes
    description: The nodes that run the PE installer. The others get PE from the primary.
    eval: $nodes.filter |$node| { $node.vars['role'] in ['primary', 'database'] }
