# frozen_string_literal: true

require_relative '../../../puppet_x/pecdm'

# The Hiera backend for the files that pecdm could read only in part, or not at all.
Puppet::Functions.create_function(:'boltlib::sent_key') do
  def sent_key(key, options, context)
    file = PuppetX::Pecdm.data_file(options['uri'])
    unreadable = !file['refusal'].empty? && file['encrypted'].empty?
    if (unreadable && key != 'lookup_options') || file['encrypted'].include?(key)
      raise Puppet::DataBinding::LookupError, "cannot look up '#{key}': #{file['refusal']}"
    end

    context.not_found unless file['values'].key?(key)
    context.interpolate(file['values'][key])
  end
end
