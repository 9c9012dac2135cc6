# frozen_string_literal: true

require_relative '../../puppet_x/pecdm'

Puppet::DataTypes.create_type('Result') do
  members = %w[action error message ok report sensitive status to_data].map { |name| "#{name} => Callable[[], Any]" }
  interface "attributes => { target => Target, value => Hash }, functions => { #{members.join(', ')}, '[]' => Callable[[String], Any] }"
  implementation_class PuppetX::Pecdm::Result
end
