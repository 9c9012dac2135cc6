# frozen_string_literal: true

require_relative '../../../puppet_x/pecdm'

# Puts the variables that came with the apply block in the top scope.
Puppet::Functions.create_function(:'boltlib::set_variables', Puppet::Functions::InternalFunction) do
  dispatch(:set_variables) { scope_param }

  def set_variables(scope)
    pecdm = PuppetX::Pecdm
    # An object finds its type only once that has been loaded.
    %w[Error Target Result ResultSet].each { |name| Puppet::Pops::Types::TypeParser.singleton.parse(name, loader).resolve(loader) }
    give_way(scope, scope.to_hash(false, true).keys - pecdm.facts.keys)
    pecdm.decode(pecdm.sent['target'], scope)
    pecdm.sent['variables'].each do |name, data|
      if pecdm.facts.key?(name)
        Puppet.warning("$#{name} is the target's fact of that name in the apply block, and not the variable")
      else
        scope.setvar(name, pecdm.decode(data, scope))
      end
    end
    nil
  end

  # Bolt compiles without Facter, so there a plan or a block is free to have a $path or a $name of its own.
  # Each of these names may therefore be assigned once.
  def give_way(scope, names)
    scope.define_singleton_method(:bound?) do |name|
      super(name) && !(effective_symtable(false).equal?(@symtable) && names.include?(name))
    end
    scope.define_singleton_method(:setvar) do |name, value, options = {}|
      table = effective_symtable(options[:ephemeral])
      table.delete(name) if table.equal?(@symtable) && names.delete(name)
      super(name, value, options)
    end
  end
end
