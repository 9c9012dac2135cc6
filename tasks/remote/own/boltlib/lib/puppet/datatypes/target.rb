# frozen_string_literal: true

require_relative '../../puppet_x/pecdm'

Puppet::DataTypes.create_type('Target') do
  members = %w[safe_name uri target_alias config vars facts features plugin_hooks resources
               host port user password protocol transport transport_config]
  interface "attributes => { name => String }, functions => { #{members.map { |name| "#{name} => Callable[[], Any]" }.join(', ')} }"
  implementation_class PuppetX::Pecdm::Target
end
